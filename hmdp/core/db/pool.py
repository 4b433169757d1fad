"""A pool for a database server that many workers share, and whose connections are limited."""

import logging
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
    busy_at = 0.0

    def connect(self) -> PoolProxiedConnection:
        """Take a connection. If the server allows no more, wait for one of ours to be free."""
        started = monotonic()
        if self.checkedout():
            self.busy_at = started
        while True:
            try:
                return super().connect()
            except Exception as error:
                if not is_full(error) or monotonic() > started + TIMEOUT:
                    raise
            time.sleep(0.05)


def close_if_quiet(engine: Engine, *, allowed: int) -> None:
    """Close the pool's connections if it has more than `allowed`, and has been quiet."""
    pool = engine.pool
    if not isinstance(pool, ServerPool) or monotonic() < pool.busy_at + _QUIET_AFTER:
        return
    if pool.checkedin() > allowed and not pool.checkedout():
        engine.dispose()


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
