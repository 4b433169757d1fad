"""One small query that tells all of a worker's periodic tasks whether they have work."""

import threading
from functools import lru_cache
from time import monotonic
from typing import Any

from sqlalchemy import Select, select

from hmdp.core.background import after_fork
from hmdp.core.db.engine import Database

TICK = 0.5  # seconds between two runs of the query


class Poll:
    """Runs many queries as one. Each must be a constant, and get one value through an index.

    A query joins the others once it has worked alone. So a locked table holds up only its own task.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._start_empty()
        after_fork(self, Poll._start_empty)

    def _start_empty(self) -> None:
        self._lock = threading.Lock()
        self._values: dict[Select[Any], Any] = {}
        self._read_at = 0.0

    def latest(self, query: Select[Any], *, max_age: float = 2 * TICK) -> Any:
        """Return the query's value, as it was at most `max_age` seconds ago."""
        with self._lock:
            if query in self._values and monotonic() >= self._read_at + max_age:
                queries, self._values = tuple(self._values), {}  # they stay out if this fails
                [row] = self._db.read(_together(queries))
                self._values, self._read_at = dict(zip(queries, row, strict=True)), monotonic()
            if query in self._values:
                return self._values[query]
        value = self._db.scalar(query)
        with self._lock:
            self._values[query] = value
        return value


@lru_cache(16)
def _together(queries: tuple[Select[Any], ...]) -> Select[Any]:
    return select(*(each.scalar_subquery() for each in queries))
