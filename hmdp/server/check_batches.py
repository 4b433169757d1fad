"""Checks that arrive together share a thread and a round trip to Redis, which cost most."""

from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any

from hmdp.server.exchange import Exchange
from hmdp.server.lane import Lane
from hmdp.sessions.store import Sessions, touched_ahead
from hmdp.web import browser


class CheckBatches:
    def __init__(self, sessions: Sessions, lane: Lane[Callable[[], None]]) -> None:
        self._sessions = sessions
        self._lane = lane
        self._arrived: dict[Exchange, str] = {}
        self._lock = Lock()

    def submit(self, exchange: Exchange) -> None:
        tokens, _ = browser.tokens_of(exchange.environ)
        if len(tokens) != 1:
            return self._lane.submit(exchange)
        with self._lock:
            is_first = not self._arrived
            self._arrived[exchange] = tokens[0]
        if is_first:  # nothing waits for company: a batch is whatever comes before a thread is free
            self._lane.submit(self._touch_all)

    def _touch_all(self) -> None:
        with self._lock:
            batch, self._arrived = self._arrived, {}
        try:
            replies = self._sessions.touch_together(list(batch.values()))
        except Exception:  # each request then meets the error itself, and reports it
            replies = [{} for _ in batch]
        self._lane.follow_with(partial(_answer, *pair) for pair in zip(batch, replies, strict=True))


def _answer(exchange: Exchange, reply: dict[str, Any]) -> None:
    touched_ahead.set(reply)
    exchange()
    reply.clear()
