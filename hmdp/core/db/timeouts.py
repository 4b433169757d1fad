"""Keeping a slow or frozen database server from holding our threads."""

from collections.abc import Callable
from functools import cache
from time import monotonic
from typing import Any

from sqlalchemy import Engine, ExceptionContext, event

from hmdp.core.concurrency import CircuitBreaker
from hmdp.core.db.failures import has_timed_out, is_full
from hmdp.core.errors import Unavailable
from hmdp.core.settings import SettingsError

TIMEOUT = 3


def _connector(engine: Engine) -> Callable[..., Any]:
    if engine.driver != "psycopg":
        return engine.dialect.connect
    from hmdp.core.db import postgres  # its driver is an extra

    return postgres.connector(float(str(engine.url.query.get("read_timeout", TIMEOUT))))


def _probe(engine: Engine, open_connection: Callable[..., Any]) -> Callable[[], object]:
    args, kwargs = engine.dialect.create_connect_args(engine.url)
    if engine.driver != "pymysql":
        return lambda: open_connection(*args, **kwargs).close()
    # Reuse one connection object, because making one loads the machine's certificates. On a busy
    # machine that outlasts the breaker's grace, and a healthy server would look frozen.
    connection = open_connection(*args, **kwargs, defer_connect=True)
    return lambda: (connection.connect(), connection.close())


def pause_after_timeouts(engine: Engine) -> None:
    """Add a circuit breaker, so that a frozen database cannot hold every request thread."""
    open_connection = _connector(engine)
    ready_probe = cache(lambda: _probe(engine, open_connection))
    breaker = CircuitBreaker(lambda: ready_probe()(), grace=0.25)

    @event.listens_for(engine, "handle_error")
    def trip_on_query_timeout(context: ExceptionContext) -> None:
        if has_timed_out(context.original_exception):
            ready_probe()  # this is slow, so do it before the grace begins
            breaker.trip()

    @event.listens_for(engine, "do_connect")
    def guarded_connect(_dialect: object, _record: object, args: Any, kwargs: Any) -> Any:
        if not breaker.admits():
            raise Unavailable
        started = monotonic()
        try:
            return open_connection(*args, **kwargs)
        except TypeError as error:
            raise SettingsError(f"Bad option in DATABASE_URL: {error}") from None
        except Exception as error:
            if monotonic() - started > 1 and not is_full(error):
                breaker.trip()
                engine.dispose()  # or a request would wait for each idle connection's ping
            raise


def stop_abandoned_queries(engine: Engine) -> None:
    """Make MySQL or MariaDB stop a query at our timeout. It would otherwise run to its end."""
    seconds = float(str(engine.url.query["read_timeout"]))

    @event.listens_for(engine, "connect")
    def limit(connection: Any, _record: object) -> None:
        with connection.cursor() as cursor:
            if "MariaDB" in connection.get_server_info():
                cursor.execute("SET max_statement_time = %s", [seconds])
            else:
                cursor.execute("SET max_execution_time = %s", [int(seconds * 1000)])
