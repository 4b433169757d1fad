"""How many request threads may be busy with slow work, so that others remain for checks."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition
from time import monotonic

from hmdp.core.errors import RateLimited

_PATIENCE, _PATIENCE_PERIOD = 0.3, 3


class Allowance:
    """When every place is taken, requests wait for one, but only for `_PATIENCE` seconds in all.

    A small burst is therefore served, and a flood is turned away.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._taken = 0
        self._freed = Condition()
        self._patience = _PATIENCE
        self._patience_renews_at = 0.0

    @contextmanager
    def place(self) -> Iterator[None]:
        started = monotonic()
        with self._freed:
            if started >= self._patience_renews_at:
                self._patience, self._patience_renews_at = _PATIENCE, started + _PATIENCE_PERIOD
            admitted = self._freed.wait_for(lambda: self._taken < self.size, self._patience)
            self._patience -= monotonic() - started
            if not admitted:
                raise RateLimited("busy", retry_after=1)
            self._taken += 1
        try:
            yield
        finally:
            self._free_one()

    @contextmanager
    def spare_place(self) -> Iterator[bool]:
        """For a wait that a request can do without. Says whether under half are taken."""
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
