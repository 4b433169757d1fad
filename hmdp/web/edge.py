"""WSGI middleware around Flask, for proxy headers, security headers and request metrics."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.middleware.proxy_fix import ProxyFix

from hmdp.core.background import reset_if_forked
from hmdp.core.errors import Unavailable
from hmdp.core.metrics import start_at_zero
from hmdp.core.services import Services
from hmdp.protocol.tokens import Headers
from hmdp.protocol.urls import STATUS_PATH, VERIFY_PATH
from hmdp.web import browser, cors, host, visitors
from hmdp.web.envelope import wsgi_refusal

log = logging.getLogger(__name__)
ARRIVED_AT = "hmdp.arrived_at"  # in the environ: when `serve` received the request
# Each is added unless the view has set its own. Under Hmdp(app), only our views get them.
DEFAULT_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "font-src 'self'; img-src 'self' data: https: http:; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_MAIN_ROUTES = (
    ("/user/code", "POST"),
    ("/user/login", "POST"),
    ("/user/me", "GET"),
    (VERIFY_PATH, "GET"),
)


class Edge:
    """The middleware. It passes /auth/verify and /auth/status to `answer_check`, not to Flask."""

    def __init__(
        self,
        services: Services,
        answer_check: Callable[[Services, WSGIEnvironment, StartResponse, bool], list[bytes]],
        before_first_request: Sequence[Callable[[Services], None]],
    ) -> None:
        self._flask = services.app.wsgi_app
        self._answer_check = answer_check
        self._before_first_request = before_first_request
        self._services = services
        self._settings = settings = services.settings
        self._prefix = urlsplit(settings.public_url).path
        self._verify_path = settings.url_prefix + VERIFY_PATH
        self.status_path: str | None = settings.url_prefix + STATUS_PATH
        self._started_in = 0  # the id of the process that runs the periodic tasks
        self._starting: dict[int, threading.Lock] = {}  # each process makes its own
        self._is_prepared = False
        self._timers: dict[tuple[str, str, str], Any] = {}
        for route, method in _MAIN_ROUTES:
            labels = [settings.url_prefix + route], [method], ("200", "500", "503")
            start_at_zero(services.metrics.requests, *labels)
        self._inner: WSGIApplication = self._route
        if hops := settings.trusted_proxies:
            # Proxies append to X-Forwarded-For, but overwrite the other three.
            self._inner = ProxyFix(self._route, x_for=hops, x_proto=1, x_host=1, x_prefix=1)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = environ.get(ARRIVED_AT) or perf_counter()
        if self._started_in != os.getpid():
            self.start()

        def start(status: str, headers: Headers, exc_info: Any = None) -> Any:
            route, is_ours = self._route_taken(environ)
            if is_ours or self._services.owns_app:
                final = DEFAULT_HEADERS.copy()
                for name, _ in headers:
                    final.pop(name.lower(), None)
                headers += final.items()
            if browser.PENDING_COOKIE in environ:
                code = int(status[:3])
                headers = browser.with_pending_cookie(environ, self._settings, code, headers)
            if visitors.PENDING in environ and int(status[:3]) < 400:
                headers = visitors.with_pending(environ, self._services, headers)
            self._timer(route, environ["REQUEST_METHOD"], status).observe(perf_counter() - started)
            return start_response(status, headers, exc_info)

        if '"' in environ.get("HTTP_X_FORWARDED_FOR", ""):
            # A client's open quote would swallow the address that the proxy appended.
            environ["HTTP_X_FORWARDED_FOR"] = environ["HTTP_X_FORWARDED_FOR"].replace('"', "")
        return self._inner(environ, start)

    def start(self) -> None:
        """Finish setting up, and start the periodic tasks. It runs before the first request."""
        with self._starting.setdefault(os.getpid(), threading.Lock()):
            reset_if_forked()
            if not self._is_prepared:
                host.resolve_conflicts(self._services.app, self._verify_path)
                if self.status_path and host.hides(self._services.app, self.status_path):
                    self.status_path = None
                for prepare in self._before_first_request:
                    prepare(self._services)
                self._is_prepared = True
            if self._started_in != os.getpid():
                self._services.start_tasks()
                self._started_in = os.getpid()

    def _route(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if self._prefix:
            environ["SCRIPT_NAME"] = self._prefix
        if not self._settings.redis_url and environ.get("wsgi.multiprocess"):
            log.error("The embedded store cannot serve several workers. Set REDIS_URL.")
            return wsgi_refusal(self._services, Unavailable(), environ, start)
        if (path := environ.get("PATH_INFO", "")) == self._verify_path:
            return self._answer_check(self._services, environ, start, True)
        if path == self.status_path:
            return self._answer_status(environ, start)
        return self._flask(environ, start)

    def _answer_status(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        allowing = cors.headers_for_status(environ, self._settings)
        if allowing and environ["REQUEST_METHOD"] == "OPTIONS":  # a preflight has no token
            start("204 No Content", allowing)
            return []

        def start_with_cors(status: str, headers: Headers, exc_info: Any = None) -> Any:
            return start(status, headers + allowing, exc_info)

        return self._answer_check(self._services, environ, start_with_cors, False)

    def _route_taken(self, environ: WSGIEnvironment) -> tuple[str, bool]:
        """Return the pattern of the request's route, and whether that is one of ours."""
        if rule := getattr(environ.get("werkzeug.request"), "url_rule", None):
            return rule.rule, host.is_ours(rule.endpoint)
        is_ours = (path := environ.get("PATH_INFO", "")) in (self._verify_path, self.status_path)
        return path if is_ours else "unmatched", is_ours

    def _timer(self, route: str, method: str, status: str) -> Any:
        labels = route, method if method in _METHODS else "other", status[:3]
        if labels not in self._timers:
            self._timers[labels] = self._services.metrics.requests.labels(*labels)
        return self._timers[labels]
