"""Protect another WSGI or ASGI application by asking an hmdp server. Imports without Flask."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, MutableMapping
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from inspect import isawaitable
from typing import Any, Generic, Literal, TypeVar
from urllib.parse import quote, urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from hmdp.client import Client, CookieToken, HmdpError, NotLoggedIn, User
from hmdp.core.texts import BUILT_IN
from hmdp.protocol.tokens import (
    MOST_COOKIES,
    WWW_AUTHENTICATE,
    Headers,
    find_tokens,
    headers_for_cookie,
)
from hmdp.protocol.urls import SAFE_METHODS, Paths, is_cross_origin, origin_of, return_path

__all__ = ["ASGIMiddleware", "Identity", "WSGIMiddleware"]

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]
Application = TypeVar("Application")
IDENTITY = "hmdp.identity"


@dataclass(frozen=True)
class Identity:
    """`user` is a `User` when `source` is "hmdp", and what `legacy` returned when "legacy"."""

    user: User | Any
    source: Literal["hmdp", "legacy"]


@dataclass(frozen=True)
class _Admission:
    identity: Identity
    cookie: str | None = None  # a Set-Cookie that extends "remember me"

    def headers_to_add(self, status: int, own: Headers) -> Headers:
        return headers_for_cookie(self.cookie, status, own) if self.cookie else []


@dataclass(frozen=True)
class _Denial:
    status: int
    code: str
    message: str = ""


@dataclass(frozen=True)
class _Request:
    method: str | None  # a WebSocket has none, and can write
    scheme: str
    target: str  # the path and query, percent-encoded
    headers: Mapping[str, str]  # by lower-case name
    is_public: bool


class _Guard(Generic[Application]):
    def __init__(
        self,
        app: Application,
        client: Client,
        *,
        public: Iterable[str] = (),
        trusted_origins: Iterable[str] = (),
        legacy: Callable[[Mapping[str, str]], Any] | None = None,
        login_url: str | None = None,
        identify_public: bool = False,
    ) -> None:
        """`public` paths are open; one that ends in `/*` opens all below it.

        `legacy` checks the application's old login. It gets the headers, by lower-case name, and
        returns its user or None. It is asked only when hmdp answers `not_logged_in`.

        `login_url` is where a browser that asks for a page is sent instead of getting 401.
        With `identify_public`, public paths get an identity too, when there is one.
        """
        if isinstance(public, str) or isinstance(trusted_origins, str):
            raise TypeError("public and trusted_origins are lists")
        self._app = app
        self._client = client
        self._public = Paths(public)
        self._trusted_origins = frozenset(map(origin_of, trusted_origins))
        self._legacy = legacy
        self._login_url = login_url
        self._identify_public = identify_public

    def _judge(self, request: _Request) -> _Admission | _Denial:
        headers, scheme = request.headers, request.scheme
        tokens, in_cookie = find_tokens(headers.get("authorization", ""), headers.get("cookie", ""))
        # Browsers add cookies by themselves, the old login's too, but never an Authorization token.
        by_cookie = in_cookie or (not tokens and "cookie" in headers)
        is_write = request.method not in SAFE_METHODS
        if is_write and (by_cookie or request.is_public) and self._is_foreign(scheme, headers):
            return _Denial(403, "forbidden", "cross_origin")
        reason = "not_logged_in"
        try:
            if in_cookie:
                return self._check_cookies(tokens, scheme)
            if tokens:
                return _Admission(Identity(self._client.verify(tokens[0]), "hmdp"))
        except NotLoggedIn as refusal:
            reason = refusal.error_code
        except HmdpError:
            return _Denial(503, "unavailable")
        if reason == "not_logged_in" and self._legacy and (user := self._legacy(headers)):
            return _Admission(Identity(user, "legacy"))
        return _Denial(401, reason)

    def _check_cookies(self, tokens: list[str], scheme: str) -> _Admission:
        """Admit the newest live cookie, unless the cookies are too many or name two users."""
        live: dict[CookieToken, User] = {}
        why_not = nobody = NotLoggedIn("not_logged_in", "")
        if len(tokens) > MOST_COOKIES:
            raise nobody
        for token in map(CookieToken, tokens):
            try:
                live[token] = self._client.verify(token)
            except NotLoggedIn as refusal:
                why_not = why_not if refusal.error_code == nobody.error_code else refusal
        if not live:
            raise why_not
        token, user = live.popitem()
        if any(other.id != user.id for other in live.values()):
            raise nobody
        cookie = token.renewal
        if cookie and scheme == "https" and "; Secure" not in cookie:
            cookie += "; Secure"  # without PUBLIC_URL, hmdp sees only our http request
        return _Admission(Identity(user, "hmdp"), cookie)

    def _is_foreign(self, scheme: str, headers: Mapping[str, str]) -> bool:
        own_origin = origin_of(f"{scheme}://{headers.get('host', '')}")
        fetch_site, origin = headers.get("sec-fetch-site"), headers.get("origin")
        return is_cross_origin(fetch_site, origin, own_origin, self._trusted_origins)

    def _answer(self, denial: _Denial, request: _Request) -> tuple[int, Headers, bytes]:
        headers = [("cache-control", "no-store")]
        accepted = request.headers.get("accept", "")
        is_for_a_page = request.method in ("GET", "HEAD") and "text/html" in accepted
        is_there = request.target.partition("?")[0] == self._login_url  # it would loop
        if denial.status == 401 and self._login_url and is_for_a_page and not is_there:
            joint = "&" if "?" in self._login_url else "?"
            location = f"{self._login_url}{joint}{_login_query(request, self._login_url)}"
            return 302, [*headers, ("location", location)], b""
        language = BUILT_IN.choose_language(request.headers.get("accept-language", ""))
        text = BUILT_IN.translate(language, f"error.{denial.message or denial.code}")
        body = json.dumps({"success": False, "errorMsg": text, "errorCode": denial.code}).encode()
        headers.append(("content-type", "application/json"))
        return (
            denial.status,
            [*headers, WWW_AUTHENTICATE] if denial.status == 401 else headers,
            body,
        )


def _login_query(request: _Request, login_url: str) -> str:
    """Return the login page's query. From another origin, `next` must be an absolute URL."""
    login, path = urlsplit(login_url), quote(request.target)
    named = request.headers.get("x-forwarded-host") or request.headers.get("host", "")
    # Behind a proxy that ends TLS the request looks like http, where no Secure cookie would come.
    scheme = "https" if login.scheme == "https" else request.scheme
    origin = origin_of(f"{scheme}://{named.partition(',')[0].strip()}")
    if not login.netloc or origin == origin_of(f"{scheme}://{login.netloc}"):
        return f"next={path}"
    return f"next={quote(origin)}{path}&path={path}"


class WSGIMiddleware(_Guard[WSGIApplication]):
    """The application finds an `Identity` in `environ["hmdp.identity"]`."""

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        is_public = environ.get("PATH_INFO", "") in self._public
        if is_public and not self._identify_public:
            return self._app(environ, start_response)
        headers = {
            name[5:].replace("_", "-").lower(): value
            for name, value in environ.items()
            if name.startswith("HTTP_")
        }
        path = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
        query = environ.get("QUERY_STRING", "")
        target = return_path(path.encode("latin-1"), query.encode("latin-1"))
        method, scheme = environ["REQUEST_METHOD"], environ["wsgi.url_scheme"]
        request = _Request(method, scheme, target, headers, is_public)
        outcome = self._judge(request)
        if isinstance(outcome, _Denial):
            if is_public:
                return self._app(environ, start_response)
            status, own, body = self._answer(outcome, request)
            start_response(f"{status} {HTTPStatus(status).phrase}", own)
            return [body]
        if isawaitable(outcome.identity.user):
            raise TypeError("Under WSGI, `legacy` cannot be async")
        environ[IDENTITY] = outcome.identity

        def start(status: str, own: Headers, exc_info: Any = None) -> Any:
            added = outcome.headers_to_add(int(status[:3]), own)
            return start_response(status, added + own, exc_info)

        return self._app(environ, start if outcome.cookie else start_response)


class ASGIMiddleware(_Guard[Callable[[Any, Receive, Send], Awaitable[None]]]):
    """The application finds an `Identity` in `scope["hmdp.identity"]`. Needs asyncio."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        root = scope.get("root_path", "")
        path = scope.get("path", "").removeprefix(root)
        is_public = path in self._public
        if scope["type"] == "lifespan" or (is_public and not self._identify_public):
            return await self._app(scope, receive, send)
        headers: dict[str, str] = {}
        for name, value in _decoded(scope["headers"]):
            headers[name] = f"{headers[name]}; {value}" if name in headers else value
        scheme = scope.get("scheme", "http").replace("ws", "http")
        target = return_path((root + path).encode(), scope.get("query_string", b""))
        request = _Request(scope.get("method"), scheme, target, headers, is_public)
        outcome = await asyncio.to_thread(self._judge, request)
        if isinstance(outcome, _Admission) and isawaitable(outcome.identity.user):
            user = await outcome.identity.user
            outcome = (
                _Admission(Identity(user, "legacy")) if user else _Denial(401, "not_logged_in")
            )
        if isinstance(outcome, _Admission):
            renewing = partial(_send_with_cookie, outcome, send) if outcome.cookie else send
            await self._app({**scope, IDENTITY: outcome.identity}, receive, renewing)
        elif is_public:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            status, own, body = self._answer(outcome, request)
            await send({"type": "http.response.start", "status": status, "headers": _encoded(own)})
            await send({"type": "http.response.body", "body": body})
        return None


async def _send_with_cookie(admission: _Admission, send: Send, event: Any) -> None:
    if event["type"] == "http.response.start":
        own = _decoded(event.get("headers", ()))
        added = admission.headers_to_add(event["status"], own)
        event = {**event, "headers": _encoded(added + own)}
    await send(event)


def _decoded(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


def _encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in headers]
