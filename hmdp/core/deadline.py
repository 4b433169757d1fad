"""A total deadline for a call to another server.

An SDK's timeouts apply to each read, so a reply that comes a byte at a time outlasts them all.
"""

import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import BoundedSemaphore, Thread
from traceback import walk_stack
from typing import TypeVar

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
