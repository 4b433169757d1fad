"""Answers: the tutorial's `{success, data}` envelope, and every refusal."""

from collections.abc import Iterable
from http import HTTPStatus
from typing import Any, cast
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from flask import Flask, Response, redirect, render_template, request, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response as BaseResponse

from hmdp import errors
from hmdp.errors import NotLoggedIn, Refusal
from hmdp.flows.services import current_services
from hmdp.protocol.tokens import CHALLENGE
from hmdp.translations import choose_language, duration, translate

_JSON = "application/json"
_JSON_PATHS = ("/user/", "/admin/api/", "/metrics", "/readyz")
_PAGE_BLUEPRINTS = ("hmdp_pages", "hmdp_admin_pages")
_ALWAYS_REAL_STATUS = (401, 404, 405, 413, 500, 503)
_BY_STATUS: dict[int, type[Refusal]] = {
    401: NotLoggedIn,
    403: errors.Forbidden,
    404: errors.NotFound,
    413: errors.TooLarge,
    429: errors.RateLimited,
    503: errors.Unavailable,
}


class _Success(Response):
    """A small body with a known length, which needs none of Werkzeug's general handling."""

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if self._on_close or self.status_code != 200 or environ["REQUEST_METHOD"] == "HEAD":
            return super().__call__(environ, start)
        start(self.status, list(self.headers))
        return cast("list[bytes]", self.response)  # granian sends a list in one piece


def ok(data: Any = None, **beside: Any) -> Response:
    body = {"success": True} if data is None else {"success": True, "data": data}
    return _Success(orjson.dumps(body | beside), content_type=_JSON)


def language_of(environ: WSGIEnvironment) -> str:
    return choose_language(environ.get("HTTP_ACCEPT_LANGUAGE", ""))


def message_of(refusal: Refusal, language: str) -> str:
    wait = duration(language, refusal.retry_after or 0)
    details = {"wait": wait, "left": refusal.attempts_left, **refusal.details}
    return translate(language, f"error.{refusal.message}", **details)


def json_headers(body: bytes) -> list[tuple[str, str]]:
    return [("Content-Type", _JSON), ("Content-Length", str(len(body)))]


def wsgi_refusal(
    refusal: Refusal, environ: WSGIEnvironment, start: StartResponse, *headers: tuple[str, str]
) -> list[bytes]:
    body = _refusal_body(refusal, environ)
    challenge = [CHALLENGE] if refusal.status == 401 else []
    start(
        f"{refusal.status} {HTTPStatus(refusal.status).phrase}",
        [*json_headers(body), *challenge, *headers],
    )
    return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]


def register_error_handlers(app: Flask) -> None:
    app.register_error_handler(Refusal, _refuse)
    app.register_error_handler(HTTPException, _refuse_for_http)


def _refusal_body(refusal: Refusal, environ: WSGIEnvironment) -> bytes:
    body = {
        "success": False,
        "errorMsg": message_of(refusal, language_of(environ)),
        "errorCode": refusal.code,
        "retryAfter": refusal.retry_after,
        "attemptsLeft": refusal.attempts_left,
    }
    return orjson.dumps({name: value for name, value in body.items() if value is not None})


def _refuse(refusal: Refusal) -> BaseResponse:
    if _is_for_a_page():
        return _refuse_with_page(refusal)
    # The tutorial's front end shows errorMsg only on HTTP 200.
    is_softened = (
        request.path.startswith("/user/")
        and refusal.status not in _ALWAYS_REAL_STATUS
        and not current_services().settings.strict_status
    )
    body = _refusal_body(refusal, request.environ)
    response = Response(body, 200 if is_softened else refusal.status, content_type=_JSON)
    if refusal.retry_after:
        response.headers["Retry-After"] = str(refusal.retry_after)
    if refusal.status == 401:
        response.headers.set(*CHALLENGE)
    if refusal.field:
        response.headers["X-Error-Field"] = refusal.field
    return response


def _refuse_with_page(refusal: Refusal) -> BaseResponse:
    if isinstance(refusal, NotLoggedIn):
        here = quote(request.script_root + request.path)
        if query := quote(request.query_string, safe="%&=+"):
            here += f"?{query}"
        return redirect(url_for("hmdp_pages.login", next=here))
    message = message_of(refusal, language_of(request.environ))
    page = render_template("error.html", status=refusal.status, message=message)
    return Response(page, refusal.status)


def _refuse_for_http(error: HTTPException) -> BaseResponse:
    if error is request.routing_exception and error.code == 400:
        # Without a host there are no URLs, so no page can be rendered.
        body = _refusal_body(errors.InvalidRequest("bad_host"), request.environ)
        return Response(body, 400, content_type=_JSON)
    status = error.code or 500
    refusal: Refusal
    if status in _BY_STATUS:
        refusal = _BY_STATUS[status]()
    elif status >= 500:
        refusal = errors.InternalError()
    else:
        refusal = errors.InvalidRequest("wrong_method" if status == 405 else None)
    refusal.status = status
    response = _refuse(refusal)
    own_headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
    for name, _ in own_headers:
        response.headers.remove(name)
    response.headers.extend(own_headers)
    return response


def _is_for_a_page() -> bool:
    if request.blueprint in _PAGE_BLUEPRINTS:
        return True
    if request.method not in ("GET", "HEAD") or request.path.startswith(_JSON_PATHS):
        return False
    return request.accept_mimetypes.best_match([_JSON, "text/html"]) == "text/html"
