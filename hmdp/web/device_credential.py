"""A known device's credential, in a request and in an answer, on the bare WSGI environ."""

from wsgiref.types import WSGIEnvironment

from werkzeug.http import dump_cookie

from hmdp.abuse.known_devices import KnownDevices
from hmdp.core.services import Services
from hmdp.protocol.tokens import (
    DEVICE_COOKIE,
    DEVICE_HEADER,
    Headers,
    pack_credentials,
    unpack_credentials,
)
from hmdp.web.browser import cookies_of, is_secure

PENDING = "hmdp.device"


def presented(environ: WSGIEnvironment) -> tuple[str, ...]:
    return (*_in_header(environ), *_in_cookie(environ))


def give_credential(environ: WSGIEnvironment, credential: str, *, cookie: bool) -> None:
    """Only a success carries it."""
    environ[PENDING] = credential, cookie


def with_pending(environ: WSGIEnvironment, services: Services, headers: Headers) -> Headers:
    credential, as_cookie = environ[PENDING]
    ours = [
        ("cache-control", "no-store"),
        (DEVICE_HEADER, pack_credentials(credential, _in_header(environ))),
    ]
    if as_cookie:
        cookie = dump_cookie(
            DEVICE_COOKIE,
            pack_credentials(credential, _in_cookie(environ)),
            services[KnownDevices].cookie_lifetime,
            secure=is_secure(environ, services.settings),
            httponly=True,
            samesite="Lax",
        )
        ours.append(("set-cookie", cookie))
    return [header for header in headers if header[0].lower() != "cache-control"] + ours


def _in_header(environ: WSGIEnvironment) -> list[str]:
    return unpack_credentials(environ.get("HTTP_X_HMDP_DEVICE", ""))


def _in_cookie(environ: WSGIEnvironment) -> list[str]:
    return unpack_credentials("~".join(cookies_of(environ).getlist(DEVICE_COOKIE)))
