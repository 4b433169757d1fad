"""The session cookie and the origin check, on the bare WSGI environ."""

from wsgiref.types import WSGIEnvironment

from werkzeug.http import dump_cookie

from hmdp.credentials import COOKIE_NAME, find_token
from hmdp.origins import is_cross_origin, origin_of
from hmdp.settings import Settings

PENDING_COOKIE = "hmdp.cookie"


def token_of(environ: WSGIEnvironment) -> tuple[str | None, bool]:
    return find_token(environ.get("HTTP_AUTHORIZATION", ""), environ.get("HTTP_COOKIE", ""))


def is_foreign(environ: WSGIEnvironment, settings: Settings) -> bool:
    return is_cross_origin(
        environ.get("HTTP_SEC_FETCH_SITE"),
        environ.get("HTTP_ORIGIN"),
        origin_of(f"{environ['wsgi.url_scheme']}://{environ.get('HTTP_HOST', '')}"),
        settings.trusted_origins,
    )


def set_cookie(environ: WSGIEnvironment, token: str, max_age: int | None) -> None:
    """The last call wins, and only an answer that is not cacheable carries it."""
    environ[PENDING_COOKIE] = token, max_age


def clear_cookie(environ: WSGIEnvironment) -> None:
    """Unless the request used a header token: then the cookie is another session's."""
    if token_of(environ)[1]:
        set_cookie(environ, "", max_age=0)


def cookie_header(environ: WSGIEnvironment, settings: Settings) -> tuple[str, str]:
    token, max_age = environ[PENDING_COOKIE]
    secure = (settings.public_url or environ["wsgi.url_scheme"]).startswith("https")
    return "Set-Cookie", dump_cookie(
        COOKIE_NAME, token, max_age, secure=secure, httponly=True, samesite="Lax"
    )
