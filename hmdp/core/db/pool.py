"""A pool for a database server that many workers share, and whose connections are limited."""

import logging
import math
import time
from time import monotonic
from typing import Any

from sqlalchemy import Engine, PoolProxiedConnection, QueuePool, event, exc

from hmdp.core.db.failures import is_full
from hmdp.core.db.timeouts import TIMEOUT

logging.getLogger(__name__).setLevel(logging.WARNING)  # SQLAlchemy logs under the class's module
_QUIET_AFTER = 2  # seconds in which no two connections were in use together
_TRUSTED_FOR = 1  # seconds after its last use, in which a connection needs no ping


class ServerPool(QueuePool):
    busy_at = _full_at = -math.inf

    def connect(self) -> PoolProxiedConnection:
        """Take a connection. If the server allows no more, wait for one of ours to be free."""
        deadline = monotonic() + TIMEOUT
        while True:
            # Asking again costs much CPU, so it is done rarely.
            while not self.checkedin() and monotonic() < min(self._full_at + 1, deadline):
                time.sleep(0.01)
            try:
                connection = super().connect()
            except Exception as error:
                if not is_full(error) or monotonic() > deadline:
                    raise
                self._full_at = monotonic()
                time.sleep(0.01)
            else:
                if self.checkedout() > 1:
                    self.busy_at = monotonic()
                return connection


def close_if_quiet(engine: Engine, *, allowed: int) -> None:
    """Close the pool's connections if it has more than `allowed`, and has been quiet."""
    pool = engine.pool
    if not isinstance(pool, ServerPool) or monotonic() < pool.busy_at + _QUIET_AFTER:
        return
    if pool.checkedin() > allowed and not pool.checkedout():
        engine.dispose()


def close_late_returns(engine: Engine) -> None:
    """Close a connection whose pool was disposed of meanwhile. It would wait for the collector."""

    @event.listens_for(engine, "checkout")
    def record_pool(_connection: Any, record: Any, _proxy: object) -> None:
        record.info["pool"] = id(engine.pool)

    @event.listens_for(engine, "checkin")
    def close_if_late(connection: Any, record: Any) -> None:
        if connection and record.info.get("pool") != id(engine.pool):
            record.invalidate()


def ping_after_pauses(engine: Engine) -> None:
    """Test a connection that has been idle, and replace it if it is dead.

    SQLAlchemy's `pool_pre_ping` would add a round trip to every query.
    """

    @event.listens_for(engine, "connect")
    @event.listens_for(engine, "checkin")
    def record_use(_connection: Any, record: Any) -> None:
        record.info["used_at"] = monotonic()

    @event.listens_for(engine, "checkout")
    def ping(connection: Any, record: Any, _proxy: object) -> None:
        if monotonic() > record.info["used_at"] + _TRUSTED_FOR:
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error as error:
                raise exc.InvalidatePoolError from error
