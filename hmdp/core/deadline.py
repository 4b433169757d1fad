"""A total deadline for a call to another server.

An SDK's timeouts apply to each read, so a reply that comes a byte at a time outlasts them all.
"""

import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from threading import BoundedSemaphore, Thread, current_thread
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

Result = TypeVar("Result")
_MOST_CALLS = 256
_last_user: WeakKeyDictionary[socket.socket, int | None] = WeakKeyDictionary()  # a thread's id


class Overdue(Exception):
    """The deadline has passed. The call may still have its effect."""


class Stuck(Exception):
    """The call was not made, because too many earlier calls are still running."""


class _CallThread(Thread):
    sock: socket.socket | None = None  # the one that its latest HTTP request was sent on


class Deadline:
    """Runs each call on its own thread, and stops waiting for it after `seconds`.

    With `hangs_up`, it then shuts down the call's HTTP connection, which ends that thread.
    """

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

        if self._hangs_up:
            _track_sockets()
        thread = _CallThread(target=work, name="outbound-call", daemon=True)
        thread.start()
        if wait([result], self._seconds).done:
            return result.result()
        # If the call has returned its connection to a pool, another call may be using it by now.
        if self._hangs_up and thread.sock and _last_user.get(thread.sock) == thread.ident:
            with suppress(OSError, AttributeError):  # it has closed, or is a TLS proxy's wrapper
                thread.sock.shutdown(socket.SHUT_RDWR)
        raise Overdue


@cache  # so that the hook is added once
def _track_sockets() -> None:
    """Learn each call's socket from Python's audit events, because no SDK hands it out."""

    def record(event: str, args: tuple[Any, ...]) -> None:
        if event == "http.client.send" and isinstance(thread := current_thread(), _CallThread):
            thread.sock = args[0].sock
            _last_user[args[0].sock] = thread.ident

    sys.addaudithook(record)
