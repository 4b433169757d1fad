"""Calls to other servers, each with a total deadline.

An SDK's timeouts apply to each read, so a reply that comes a byte at a time outlasts them all.
"""

import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import BoundedSemaphore, Thread
from traceback import walk_stack
from typing import Any, TypeVar

import urllib3

_LARGEST_ANSWER = 64 * 1024
Result = TypeVar("Result")
_MOST_CALLS = 256


class Overdue(Exception):
    """The call may still have its effect."""


class Stuck(Exception):
    """So many earlier calls have never ended that this one was not made."""


class Deadline:
    """One for each provider, so that calls which never end cannot use up another's threads."""

    def __init__(self, seconds: float, *, hangs_up: bool) -> None:
        self._seconds = seconds
        self._hangs_up = hangs_up
        self._room = BoundedSemaphore(_MOST_CALLS)

    def run(self, call: Callable[[], Result]) -> Result:
        if not self._room.acquire(blocking=False):
            raise Stuck
        result = Future[Result]()

        def work() -> None:
            try:
                result.set_result(call())
            except Exception as error:
                result.set_exception(error)
            finally:
                self._room.release()

        thread = Thread(target=work, name="outbound-call", daemon=True)
        thread.start()
        if wait([result], self._seconds).done:
            return result.result()
        if self._hangs_up:
            _hang_up(thread)
        raise Overdue


def _hang_up(thread: Thread) -> None:
    """No SDK hands out its socket, so look for the one that the thread is reading."""
    for _ in range(5):  # it may be between two reads
        innermost = sys._current_frames().get(thread.ident or 0)
        for frame, _line in walk_stack(innermost) if innermost else ():
            if isinstance(reader := frame.f_locals.get("self"), socket.SocketIO):
                with suppress(OSError, AttributeError):  # it has closed meanwhile
                    reader._sock.shutdown(socket.SHUT_RDWR)  # type: ignore[attr-defined]
                return
        thread.join(0.02)


class NoAnswer(Exception):
    """Its text names only the kind of failure, since urllib3's would quote the address's query."""


class Outbound:
    """HTTP calls that follow no redirect."""

    def __init__(self, seconds: float) -> None:
        self._deadline = Deadline(seconds, hangs_up=True)
        self._http = urllib3.PoolManager(timeout=seconds, retries=False, maxsize=8)

    def request(self, method: str, url: str, **options: Any) -> tuple[int, bytes]:
        def call() -> tuple[int, bytes]:
            with self._http.request(method, url, preload_content=False, **options) as response:
                return response.status, response.read(_LARGEST_ANSWER)

        try:
            return self._deadline.run(call)
        except (urllib3.exceptions.HTTPError, Overdue, Stuck) as error:
            kind = "timeout" if isinstance(error, Overdue) else type(error).__name__
        raise NoAnswer(kind)
