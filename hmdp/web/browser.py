"""The session cookie, and the CSRF and account checks. They need only the WSGI environ."""

from collections.abc import Container
from functools import partial
from wsgiref.types import WSGIEnvironment

from werkzeug.datastructures import MultiDict
from werkzeug.http import dump_cookie
from werkzeug.sansio.http import parse_cookie

from hmdp.core.errors import AccountChanged, Forbidden
from hmdp.core.settings import DAY, Settings
from hmdp.protocol.tokens import COOKIE_NAME, Headers, find_tokens, headers_for_cookie
from hmdp.protocol.urls import SAFE_METHODS, is_cross_origin, is_under, origin_of
from hmdp.sessions.types import SessionUser
from hmdp.web.access import LOGIN_RESULT

PENDING_COOKIE = "hmdp.cookie"
OUR_PAGE = "HTTP_X_HMDP_PAGE"  # a header that our pages send, to get fuller answers
PAGE_USER = "HTTP_X_HMDP_USER"  # a header with the id of the user whom the page shows
FROM_ANY_SITE = "hmdp.from_any_site"  # in the environ: this route needs no CSRF check
# A remembered cookie outlasts its session by this, so that the login page can say what happened.
_OUTLASTS_BY = 30 * DAY


def cookies_of(environ: WSGIEnvironment) -> MultiDict[str, str]:
    # Given the environ, Werkzeug would decode as UTF-8, and fail on another site's GBK cookie.
    return parse_cookie(environ.get("HTTP_COOKIE"))


def tokens_of(environ: WSGIEnvironment) -> tuple[list[str], bool]:
    """Return the request's tokens, and whether they came from cookies."""
    return find_tokens(environ.get("HTTP_AUTHORIZATION", ""), environ.get("HTTP_COOKIE", ""))


def cookie_tokens(environ: WSGIEnvironment) -> list[str]:
    """Return the cookies' tokens, or none if the request has a token in its header."""
    tokens, in_cookie = tokens_of(environ)
    return tokens if in_cookie else []


def is_foreign(environ: WSGIEnvironment, trusted: Container[str]) -> bool:
    return is_cross_origin(
        environ.get("HTTP_SEC_FETCH_SITE"),
        environ.get("HTTP_ORIGIN"),
        origin_of(f"{environ['wsgi.url_scheme']}://{environ.get('HTTP_HOST', '')}"),
        trusted,
    )


def check_origin_and_account(environ: WSGIEnvironment, settings: Settings) -> None:
    """Refuse a write from another site, or a request from a page that shows another account."""
    if _is_foreign_write(environ, settings.trusted_origins):
        raise Forbidden("cross_origin")
    refuse_another_users_page(environ.get(PAGE_USER), environ.get(LOGIN_RESULT))


def refuse_untrusted_write(environ: WSGIEnvironment, settings: Settings) -> None:
    """With STRICT_SECURITY, refuse a write by cookie from an origin only in CORS_ORIGINS."""
    if settings.strict_security and _is_foreign_write(environ, settings.cookie_origins):
        raise Forbidden("cookie_cross_origin")


def _is_foreign_write(environ: WSGIEnvironment, trusted: Container[str]) -> bool:
    is_write = environ["REQUEST_METHOD"].upper() not in SAFE_METHODS
    return is_write and FROM_ANY_SITE not in environ and is_foreign(environ, trusted)


def refuse_another_users_page(shown_id: str | None, found: object) -> None:
    if shown_id and isinstance(found, SessionUser) and shown_id.strip() != str(found.id):
        raise AccountChanged


def refuse_if_it_would_drop_the_cookie(environ: WSGIEnvironment, settings: Settings) -> None:
    """Refuse a login from outside COOKIE_DOMAIN. Use `Origin`, as a proxy may rewrite `Host`."""
    origin, domain = environ.get("HTTP_ORIGIN", ""), settings.cookie_domain
    is_our_page = origin.startswith("http") and origin not in settings.trusted_origins
    if domain and is_our_page and not is_under(origin, domain):
        raise Forbidden("outside_cookie_domain", site=settings.public_url or domain)


def is_secure(environ: WSGIEnvironment, settings: Settings) -> bool:
    return str(settings.public_url or environ["wsgi.url_scheme"]).startswith("https")


def set_cookie(environ: WSGIEnvironment, token: str, remembered_for: int | None) -> None:
    """Set the cookie if this request succeeds. The last call wins."""
    environ[PENDING_COOKIE] = token, remembered_for and remembered_for + _OUTLASTS_BY, False


def renew_cookie(environ: WSGIEnvironment, token: str, user: SessionUser) -> None:
    """Extend a "remember me" cookie, since its session has been extended."""
    if user.kind.remembered:
        environ[PENDING_COOKIE] = token, user.ttl + _OUTLASTS_BY, True


def clear_cookie(environ: WSGIEnvironment) -> None:
    if cookie_tokens(environ):
        set_cookie(environ, "", 0)


def with_pending_cookie(
    environ: WSGIEnvironment, settings: Settings, status: int, headers: Headers
) -> Headers:
    token, max_age, is_renewal = environ[PENDING_COOKIE]
    if not is_renewal:  # a login or logout must reach the browser, so forbid caching
        others = [header for header in headers if header[0].lower() != "cache-control"]
        headers = [*others, ("cache-control", "no-store")]
    secure, domain = is_secure(environ, settings), settings.cookie_domain or None
    dump = partial(dump_cookie, COOKIE_NAME, secure=secure, httponly=True, samesite="Lax")
    ours = headers_for_cookie(dump(token, max_age, domain=domain), status, headers)
    if ours and domain and not is_renewal:
        # First delete any cookie from before COOKIE_DOMAIN, as a browser may confuse the two.
        ours.insert(0, ("set-cookie", dump("", 0)))
    return ours + headers
