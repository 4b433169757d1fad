"""A read timeout for psycopg. The server's own statement_timeout is no help when it is frozen."""

from collections.abc import Callable, Generator
from contextlib import suppress
from time import monotonic
from typing import Any

import psycopg

_CANCEL_WITHIN = 0.2


class _Connection(psycopg.Connection[Any]):
    read_timeout: float

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().wait(_until(monotonic() + self.read_timeout, gen), *args, **kwargs)
        except TimeoutError as timeout:
            # A statement that waits for a lock would hold its server process after we have left.
            if psycopg.capabilities.has_cancel_safe():  # the older way to cancel has no timeout
                with suppress(psycopg.Error):
                    self.cancel_safe(timeout=_CANCEL_WITHIN)
            self.close()
            raise psycopg.OperationalError("the server did not answer in time") from timeout


def _until(deadline: float, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Run psycopg's operation until the deadline. psycopg resumes it at least every 0.1 s."""
    try:
        awaited = next(steps)
        while monotonic() < deadline:
            awaited = steps.send((yield awaited))
    except StopIteration as finished:
        return finished.value
    raise TimeoutError


def connector(seconds: float) -> Callable[..., Any]:
    def connect(*args: Any, **kwargs: Any) -> _Connection:
        kwargs.pop("read_timeout", None)  # ours, and unknown to libpq
        connection = _Connection.connect(*args, **kwargs)
        connection.read_timeout = seconds
        return connection

    return connect
