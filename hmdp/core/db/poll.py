"""One small query that tells all of a worker's periodic tasks whether they have work."""

import threading
from time import monotonic
from typing import Any

from sqlalchemy import Select, select

from hmdp.core.background import after_fork
from hmdp.core.db.engine import Database

TICK = 0.5  # seconds between two runs of the query


class Poll:
    """Runs many queries as one. Each must be a constant, and get one value through an index."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._queries: list[Select[Any]] = []
        self._together: Select[Any] = select()
        self._start_empty()
        after_fork(self, Poll._start_empty)

    def _start_empty(self) -> None:
        self._lock = threading.Lock()
        self._values: dict[Select[Any], Any] = {}
        self._read_at = 0.0

    def latest(self, query: Select[Any], *, max_age: float = 2 * TICK) -> Any:
        """Return the query's value, as it was at most `max_age` seconds ago."""
        with self._lock:
            if query not in self._queries:
                self._queries.append(query)
                self._together = self._together.add_columns(query.scalar_subquery())
            if query not in self._values or monotonic() >= self._read_at + max_age:
                [row] = self._db.read(self._together)
                self._values = dict(zip(self._queries, row, strict=True))
                self._read_at = monotonic()
            return self._values[query]
