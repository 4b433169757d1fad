"""The tutorial's envelope: `{success, data}`, or `{success, errorMsg}` with our `errorCode`."""

from collections.abc import Iterable
from http import HTTPStatus
from typing import Any, cast
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from flask import Response

from hmdp.core.errors import Refusal
from hmdp.core.services import Services
from hmdp.protocol.tokens import WWW_AUTHENTICATE
from hmdp.web.browser import OUR_PAGE

JSON = "application/json"


class _Success(Response):
    """A response that skips Werkzeug's general handling, for speed."""

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if self._on_close or self.status_code != 200 or environ["REQUEST_METHOD"] == "HEAD":
            return super().__call__(environ, start)
        start(self.status, list(self.headers))
        return cast("list[bytes]", self.response)  # granian sends a list in one piece


def ok(data: Any = None, **beside: Any) -> Response:
    """Answer `{success, data}`. Keyword arguments become more top-level fields."""
    body = {"success": True} if data is None else {"success": True, "data": data}
    return _Success(orjson.dumps(body | beside), content_type=JSON)


def language_of(services: Services, environ: WSGIEnvironment) -> str:
    return services.texts.choose_language(environ.get("HTTP_ACCEPT_LANGUAGE", ""))


def refusal_body(services: Services, refusal: Refusal, environ: WSGIEnvironment) -> bytes:
    word = refusal.advise if OUR_PAGE in environ else refusal.explain
    body = {
        "success": False,
        "errorMsg": word(services.texts, language_of(services, environ)),
        "errorCode": refusal.code,
        "retryAfter": refusal.retry_after,
        "attemptsLeft": refusal.attempts_left,
        **refusal.beside,
    }
    return orjson.dumps({name: value for name, value in body.items() if value is not None})


def json_headers(body: bytes) -> list[tuple[str, str]]:
    return [("Content-Type", JSON), ("Content-Length", str(len(body)))]


def wsgi_refusal(
    services: Services,
    refusal: Refusal,
    environ: WSGIEnvironment,
    start: StartResponse,
    *headers: tuple[str, str],
) -> list[bytes]:
    body = refusal_body(services, refusal, environ)
    challenge = [WWW_AUTHENTICATE] if refusal.status == 401 else []
    start(
        f"{refusal.status} {HTTPStatus(refusal.status).phrase}",
        [*json_headers(body), *challenge, *headers],
    )
    return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]
