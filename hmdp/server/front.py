"""The ASGI application that `serve` runs. It gives each request to one of three pools."""

import asyncio
import io
from collections.abc import Callable
from functools import lru_cache, partial
from math import inf
from threading import Lock
from time import perf_counter
from typing import Any

from flask import Flask
from werkzeug.exceptions import ClientDisconnected, HTTPException

from hmdp.core.services import Services
from hmdp.protocol.urls import VERIFY_PATH
from hmdp.server.exchange import Exchange, Send
from hmdp.server.pool import Pool
from hmdp.server.request import Body, Message, Receive, body_size, environ_of
from hmdp.server.shutdown import Shutdown
from hmdp.sessions.store import Sessions, prefetched
from hmdp.web import browser
from hmdp.web.edge import ARRIVED_AT, Edge
from hmdp.web.host import is_ours, plain_routes
from hmdp.web.inputs import LARGEST_BODY
from hmdp.web.refusals import OVERDUE

_CHECK_THREADS, _OUR_THREADS, _SLOW_PLACES = 64, 48, 32
_READ_AHEAD = 256 * 1024
# Beside /auth/verify and /auth/status. Only an admin's or support's asks the database.
_CHECKS = ("hmdp_profile.me", "hmdp_login.logout", "hmdp_health.alive")


class Front:
    def __init__(self, app: Flask, *, has_siblings: bool) -> None:
        services: Services = app.extensions["hmdp"]
        services.slow_work.size = _SLOW_PLACES
        services[Edge].start()
        self._app, self._has_siblings = app, has_siblings
        self._routes = plain_routes(app).bind("")
        self._verify_path = services.settings.url_prefix + VERIFY_PATH
        self._status_path = services[Edge].status_path
        self._checks: Pool[Callable[[], None]] = Pool("check", _CHECK_THREADS)
        self._check_batches = CheckBatches(services[Sessions], self._checks)
        self._ours = Pool("hmdp", _OUR_THREADS, refuse=self._refuse)
        self._applications: Pool[Exchange] = Pool("application", services.settings.threads)
        self._pool_for = lru_cache(1024)(self._choose_pool)
        self._shutdown = Shutdown([self._checks, self._ours, self._applications])

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        self._shutdown.listen()
        environ = environ_of(scope, has_siblings=self._has_siblings)
        environ[ARRIVED_AT] = perf_counter()
        pool = self._pool_for(scope["method"], scope["path"])
        # A proxy may pass /auth/verify the length of a body that it does not send.
        size = 0 if scope["path"] in (self._verify_path, self._status_path) else body_size(environ)
        body = Body(receive, size)
        environ["wsgi.input"] = io.BufferedReader(body) if size else io.BytesIO()
        exchange = Exchange(self._app, environ, body, self._shutdown.streams)
        self._shutdown.requests += 1
        try:
            if size:  # so that a stalled upload holds no thread
                await body.wait_for(self._read_ahead(pool, size))
            if pool is self._checks and scope["path"] != self._status_path:  # which must not renew
                self._check_batches.submit(exchange)
            else:
                pool.submit(exchange)
            # That pool refuses nothing, so requests whose clients have left would pile up.
            may_pile_up = pool is self._applications
            if may_pile_up and await exchange.is_abandoned() and pool.withdraw(exchange):
                raise ClientDisconnected
            await exchange.answer(send)
        except (HTTPException, asyncio.CancelledError) as error:  # the second is from `cut_off`
            if exchange.is_under_way:
                return
            status = getattr(error, "code", 503)
            await send({"type": "http.response.start", "status": status, "headers": []})
            await send({"type": "http.response.body", "body": b""})
        finally:
            self._shutdown.requests -= 1

    def _choose_pool(self, method: str, path: str) -> Pool[Any]:
        if path in (self._verify_path, self._status_path):
            return self._checks
        try:
            endpoint, _ = self._routes.match(path, method)
        except HTTPException:
            return self._applications
        if endpoint in _CHECKS:
            return self._checks
        return self._ours if is_ours(endpoint) else self._applications

    def _read_ahead(self, pool: Pool[Any], size: float) -> int:
        if pool is self._applications:
            return _READ_AHEAD
        return 0 if LARGEST_BODY < size < inf else LARGEST_BODY + 1  # enough to refuse it

    def _refuse(self, exchange: Exchange) -> None:
        """Have Flask refuse the request, so that the language, format and CORS are right."""
        exchange.environ[OVERDUE] = True
        self._checks.submit(exchange)


class CheckBatches:
    """Lets session checks that arrive together share one thread and one round trip to Redis."""

    def __init__(self, sessions: Sessions, pool: Pool[Callable[[], None]]) -> None:
        self._sessions = sessions
        self._pool = pool
        self._arrived: dict[Exchange, str] = {}
        self._lock = Lock()

    def submit(self, exchange: Exchange) -> None:
        tokens, _ = browser.tokens_of(exchange.environ)
        if len(tokens) != 1:
            return self._pool.submit(exchange)
        with self._lock:
            is_first = not self._arrived
            self._arrived[exchange] = tokens[0]
        if is_first:  # the batch is whatever arrives before a thread is free
            self._pool.submit(self._touch_all)

    def _touch_all(self) -> None:
        with self._lock:
            batch, self._arrived = self._arrived, {}
        try:
            replies = self._sessions.touch_together(list(batch.values()))
        except Exception:  # each request then meets the error itself, and reports it
            replies = [{} for _ in batch]
        self._pool.follow_with(partial(_answer, *pair) for pair in zip(batch, replies, strict=True))


def _answer(exchange: Exchange, reply: dict[str, Any]) -> None:
    prefetched.set(reply)
    exchange()
    reply.clear()
