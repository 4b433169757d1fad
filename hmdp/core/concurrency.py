"""Keep slow work and frozen servers from holding every request thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Condition, Thread
from time import monotonic

from hmdp.core.background import after_fork
from hmdp.core.errors import RateLimited

_MAX_WAIT, _WAIT_PERIOD = 0.3, 3  # seconds
_FORGET_AFTER = 10  # seconds without a caller, after which a breaker stops probing


class ConcurrencyLimit:
    """Lets at most `size` requests do slow work at once.

    When it is full, requests may wait for `_MAX_WAIT` seconds between them in each `_WAIT_PERIOD`.
    So a small burst is served, and a flood is refused at once.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._taken = 0
        self._freed = Condition()
        self._wait_left = _MAX_WAIT
        self._wait_renews_at = 0.0

    @contextmanager
    def slot(self) -> Iterator[None]:
        started = monotonic()
        with self._freed:
            if started >= self._wait_renews_at:
                self._wait_left, self._wait_renews_at = _MAX_WAIT, started + _WAIT_PERIOD
            admitted = self._freed.wait_for(lambda: self._taken < self.size, self._wait_left)
            self._wait_left -= monotonic() - started
            if not admitted:
                raise RateLimited("busy", retry_after=1)
            self._taken += 1
        try:
            yield
        finally:
            self._free_one()

    @contextmanager
    def optional_slot(self) -> Iterator[bool]:
        """Take a slot only if more than half are free, and yield whether one was taken."""
        with self._freed:
            admitted = self._taken < self.size / 2
            self._taken += admitted
        try:
            yield admitted
        finally:
            if admitted:
                self._free_one()

    def _free_one(self) -> None:
        with self._freed:
            self._taken -= 1
            self._freed.notify()


class CircuitBreaker:
    """After a timeout, refuses callers until a probe in the background gets an answer.

    For the first `grace` seconds they wait for the probe instead, so a false alarm refuses nobody.
    """

    def __init__(self, probe: Callable[[], object], grace: float) -> None:
        self._probe = probe
        self._grace = grace
        self._tripped_at = self._wanted_at = 0.0
        self._start_closed()
        after_fork(self, CircuitBreaker._start_closed)

    def _start_closed(self) -> None:
        self._prober: Thread | None = None
        self._tripping = threading.Lock()

    @property
    def is_tripped(self) -> bool:
        return self._prober is not None and self._prober.is_alive()

    def admits(self) -> bool:
        if self._prober is None:
            return True
        self._wanted_at = monotonic()
        self._prober.join(self._tripped_at + self._grace - self._wanted_at)
        return not self._prober.is_alive()

    def trip(self) -> None:
        with self._tripping:
            if not self.is_tripped:
                self._tripped_at = self._wanted_at = monotonic()
                prober = Thread(target=self._await_answer, name="probe", daemon=True)
                prober.start()
                self._prober = prober

    def _await_answer(self) -> None:
        while (started := monotonic()) < self._wanted_at + _FORGET_AFTER:
            try:
                self._probe()
                return
            except Exception:
                if monotonic() - started < self._grace:
                    return  # a server that refuses at once holds no thread
