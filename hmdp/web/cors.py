"""CORS. Pages on CORS_ORIGINS may call with a header token, and RETURN_ORIGINS with the cookie."""

import re
from wsgiref.types import WSGIEnvironment

from flask_cors import CORS

from hmdp.core.services import Services
from hmdp.core.settings import Settings
from hmdp.protocol.tokens import DEVICE_HEADER, Headers
from hmdp.web.host import is_ours

_PREFLIGHT_LASTS = 600


def allow_listed_origins(services: Services) -> None:
    _allow(services, services.settings.cors_origins, with_cookie=False)
    # Flask runs the later one first, so this wins for an origin that is in both.
    _allow(services, services.settings.return_origins, with_cookie=True)


def _allow(services: Services, origins: tuple[str, ...], *, with_cookie: bool) -> None:
    if not origins:
        return
    app, owns_app = services.app, services.owns_app
    ours = (rule.rule for rule in app.url_map.iter_rules() if is_ours(rule.endpoint))
    paths = [re.compile(re.sub("<[^>]+>", "[^/]+", path) + r"\Z") for path in ours]
    CORS(
        app,
        resources="/*" if owns_app else paths,  # type: ignore[arg-type]
        origins=[re.compile(rf"{re.escape(origin)}\Z") for origin in origins],
        expose_headers=["Retry-After", "WWW-Authenticate", "X-Error-Field", DEVICE_HEADER],
        supports_credentials=with_cookie,
        max_age=_PREFLIGHT_LASTS,
    )


def headers_for_status(environ: WSGIEnvironment, settings: Settings) -> Headers:
    """Return the CORS headers of /auth/status, which is answered without Flask."""
    origin = environ.get("HTTP_ORIGIN", "")
    with_cookie = origin in settings.return_origins
    if not (with_cookie or origin in settings.cors_origins):
        return []
    headers = {
        "Origin": origin,
        "Credentials": with_cookie and "true",
        "Headers": environ.get("HTTP_ACCESS_CONTROL_REQUEST_HEADERS"),
    }
    allowed = [(f"Access-Control-Allow-{name}", value) for name, value in headers.items() if value]
    return [*allowed, ("Access-Control-Max-Age", str(_PREFLIGHT_LASTS)), ("Vary", "Origin")]
