"""Turn the request into a `Visitor`, and carry the credential that makes their device known."""

from wsgiref.types import WSGIEnvironment

from flask import has_request_context, request
from werkzeug.http import dump_cookie

from hmdp.abuse.known_devices import KnownDevices
from hmdp.accounts.roles import SUPPORT
from hmdp.core.services import Services, current_services
from hmdp.core.visitor import Visitor
from hmdp.protocol.addresses import canonical_address, network_of
from hmdp.protocol.tokens import (
    DEVICE_COOKIE,
    DEVICE_HEADER,
    Headers,
    pack_credentials,
    unpack_credentials,
)
from hmdp.sessions.devices import device_label
from hmdp.web.access import session_user
from hmdp.web.browser import cookies_of, is_secure
from hmdp.web.envelope import language_of

PENDING = "hmdp.device"
ACTOR = "hmdp.actor"  # in the environ: the name and the rights of whom a guard has let in
_FORWARDING_HEADERS = ("HTTP_X_FORWARDED_FOR", "HTTP_FORWARDED", "HTTP_X_REAL_IP")


def visitor() -> Visitor:
    """Turn the request into the plain `Visitor` that use cases take."""
    if not has_request_context():  # an application's command may call `log_in` or `sign_up`
        return Visitor()
    services = current_services()
    settings, environ = services.settings, request.environ
    address = canonical_address(request.remote_addr or "")
    network = network_of(address)
    if not settings.trusted_proxies and any(name in environ for name in _FORWARDING_HEADERS):
        services.warn_once(
            "X-Forwarded-For is ignored, so everyone behind the proxy shares its address. "
            "Set TRUSTED_PROXIES to the number of proxies in front of this server."
        )
    if network is None and not settings.is_demo:
        services.warn_once(
            "Requests arrive from a loopback address, which per-IP limits and alerts skip. "
            "Have the proxy send the client's address, and count it in TRUSTED_PROXIES."
        )
    user, (actor, rights) = session_user(), environ.get(ACTOR, ("", ""))
    return Visitor(
        name=actor,
        address=address,
        network=network,
        device=device_label(environ.get("HTTP_USER_AGENT", "")[:512]),
        language=language_of(services, environ),
        user_id=user.id if user else None,
        is_support=rights == SUPPORT,
        credentials=(*_in_header(environ), *_in_cookie(environ)),
    )


def give_credential(environ: WSGIEnvironment, credential: str, *, cookie: bool) -> None:
    """Send the credential to the device if this request succeeds."""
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
    if DEVICE_COOKIE not in environ.get("HTTP_COOKIE", ""):
        return []
    return unpack_credentials("~".join(cookies_of(environ).getlist(DEVICE_COOKIE)))
