"""/auth/verify for proxies and other services, and /auth/status for open pages.

Both are answered without Flask and its two hooks.
"""

from urllib.parse import parse_qs, quote
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson

from hmdp.accounts.roles import PRIVILEGED
from hmdp.core.errors import EndReason, Forbidden, NotLoggedIn, Refusal
from hmdp.core.services import Services
from hmdp.login.check_login import check_login
from hmdp.login.web.cookies import choose_token
from hmdp.protocol.urls import SAFE_METHODS, origin_of
from hmdp.sessions.revocation.confirm import refuse_if_revoked
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser, own_card
from hmdp.web import browser
from hmdp.web.envelope import json_headers, wsgi_refusal


def answer(
    services: Services, environ: WSGIEnvironment, start: StartResponse, renews: bool
) -> list[bytes]:
    tokens, in_cookie = browser.tokens_of(environ)
    check = check_login if renews else look_at_login
    try:
        if not tokens:
            raise NotLoggedIn
        origins = services.settings.cookie_origins
        if in_cookie and _is_write(environ) and browser.is_foreign(environ, origins):
            raise Forbidden("cross_origin")
        token = choose_token(services, tokens, check)
        user = check(services, token)
        browser.refuse_another_users_page(environ.get(browser.PAGE_USER), user)
        if query := environ.get("QUERY_STRING"):
            _require_roles(services, user, query)
    except Refusal as refusal:
        hint = _login_url(services, environ) if isinstance(refusal, NotLoggedIn) else []
        return wsgi_refusal(services, refusal, environ, start, *hint)
    if in_cookie and renews:
        browser.renew_cookie(environ, token, user)
    data = own_card(services, user)
    body = orjson.dumps({"success": True, "data": data})
    identity = [("X-User-Id", str(user.id)), ("X-User-Nickname", quote(user.nick_name, safe=""))]
    if "roles" in data:
        identity.append(("X-User-Roles", ",".join(data["roles"])))
    start("200 OK", json_headers(body) + identity)
    return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]


def _require_roles(services: Services, user: SessionUser, query: str) -> None:
    """Require one of the names in each `role=`. So a client's added one can never open a door."""
    for names in parse_qs(query, keep_blank_values=True).get("role", ()):
        wanted = {name.strip() for name in names.split(",")}
        if wanted.isdisjoint(user.read_roles(services, or_fail=bool(wanted & PRIVILEGED))):
            raise Forbidden


def _login_url(services: Services, environ: WSGIEnvironment) -> list[tuple[str, str]]:
    """Return the header that tells a proxy where to send a browser. nginx cannot encode `next`."""
    if "text/html" not in environ.get("HTTP_ACCEPT", "") or _is_write(environ):
        return []
    return_path = environ.get("HTTP_X_FORWARDED_URI", "/")[:1000]
    site = quote(environ.get("SCRIPT_NAME", ""), encoding="latin-1")
    if origin := _other_origin(services, environ):
        site, return_path = services.settings.public_url, origin + return_path
    page = f"{site}{services.settings.url_prefix}/login"
    return [("X-Login-Url", f"{page}?next={quote(return_path, encoding='latin-1')}")]


def _other_origin(services: Services, environ: WSGIEnvironment) -> str | None:
    """Return the proxied application's origin, or None if it is our own."""
    settings = services.settings
    host = environ.get("HTTP_X_FORWARDED_HOST", "").partition(",")[0].strip()[:255]
    if not (host and settings.public_url and (settings.return_origins or settings.cookie_domain)):
        return None
    # The scheme comes from our list, since the proxy may be behind another that ends TLS.
    guesses = [origin_of(f"{scheme}://{host}") for scheme in ("https", "http")]
    origin = next((each for each in guesses if each in settings.redirect_origins), guesses[0])
    return None if origin == origin_of(settings.public_url) else origin


def _is_write(environ: WSGIEnvironment) -> bool:
    return environ.get("HTTP_X_FORWARDED_METHOD", environ["REQUEST_METHOD"]) not in SAFE_METHODS


def look_at_login(services: Services, token: str) -> SessionUser:
    """Check a session without keeping it alive, for a page that asks by itself."""
    found = services[Sessions].touch(token, renew=False)
    if isinstance(found, EndReason):
        raise NotLoggedIn(found)
    refuse_if_revoked(services, found, is_activity=False)
    return found
