"""Connecting to the database, with short timeouts."""

import re
from collections.abc import Callable
from functools import cache
from time import monotonic
from typing import Any

from flask import Flask
from sqlalchemy import URL, Engine, ExceptionContext, event, exc, make_url

from hmdp.common.breaker import Breaker
from hmdp.db.models import db
from hmdp.errors import Unavailable
from hmdp.settings import Settings, SettingsError

MYSQL = ("mysql", "mariadb")
_TIMEOUT = 3
_STRAY_AT = re.compile(
    r"\w[\w+]*://[^:/]*:[^@]*@"  # up to the "@" that should end the password
    r"(?![^@/?]*(/[^@?]*)?\?[a-z_]{4,}=)"  # an option's value may hold another
    r"([^/]*@|.*@[^@?]*/)"  # another, with the real host after it
)


def connect(app: Flask, settings: Settings) -> None:
    if _STRAY_AT.match(settings.database_url):
        # The rest of the password would be taken for the host, and shown in error messages.
        raise SettingsError(
            "Bad setting DATABASE_URL: percent-encode the password. Write @ as %40, and % as %25."
        )
    try:
        url = _with_defaults(make_url(settings.database_url or "sqlite:///hmdp.db"))
        app.config["SQLALCHEMY_DATABASE_URI"] = url
        app.config["SQLALCHEMY_ENGINE_OPTIONS"] = _engine_options(url)
        db.init_app(app)
        with app.app_context():
            if db.engine.name == "sqlite":
                event.listen(db.engine, "connect", _relax_sqlite)
            else:
                _pause_after_timeouts(db.engine)
    except (exc.ArgumentError, ValueError):
        raise SettingsError(
            "Bad setting DATABASE_URL: write it as mysql+pymysql://user:password@host/database or "
            "postgresql+psycopg://user:password@host/database, and percent-encode the password."
        ) from None
    except ModuleNotFoundError as error:
        scheme, extra = "mysql+pymysql", "mysql"
        if url.get_backend_name() == "postgresql":
            scheme, extra = "postgresql+psycopg", "postgres"
        raise SettingsError(
            f"DATABASE_URL needs the driver {error.name}. Begin the URL with {scheme}:// and "
            f'install the extra hmdp[{extra}]: pip install ".[{extra}]"'
        ) from None


def _with_defaults(url: URL) -> URL:
    if url.get_backend_name() in MYSQL:
        defaults = {"charset": "utf8mb4", "read_timeout": str(_TIMEOUT)}
    elif url.get_backend_name() == "postgresql" and url.get_driver_name().startswith("psycopg"):
        defaults = {"client_encoding": "utf8"}
    else:
        return url
    return url.set(query={**defaults, "connect_timeout": str(_TIMEOUT), **url.query})


def _engine_options(url: URL) -> dict[str, Any]:
    # Parameters hold phones and password hashes, and would be quoted in error messages.
    options: dict[str, Any] = {"hide_parameters": True}
    if url.get_backend_name() == "sqlite":
        return options | {"connect_args": {"timeout": 10}}
    options |= {"pool_pre_ping": True, "pool_size": 8, "pool_timeout": _TIMEOUT}
    # A login's second look at the account must see what was committed meanwhile.
    return options | {"isolation_level": "READ COMMITTED"}


def _relax_sqlite(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA synchronous=NORMAL")  # safe with WAL, and far faster


def _connector(engine: Engine) -> Callable[..., Any]:
    if engine.driver != "psycopg":
        return engine.dialect.connect
    from hmdp.db import postgres  # its driver is an extra

    return postgres.connector(float(str(engine.url.query.get("read_timeout", _TIMEOUT))))


def _probe(engine: Engine, open_connection: Callable[..., Any]) -> Callable[[], object]:
    args, kwargs = engine.dialect.create_connect_args(engine.url)
    if engine.driver != "pymysql":
        return lambda: open_connection(*args, **kwargs).close()
    # A new PyMySQL connection first loads the machine's certificates. On a busy machine that
    # outlasts the breaker's grace, and a healthy server would look silent.
    connection = open_connection(*args, **kwargs, defer_connect=True)
    return lambda: (connection.connect(), connection.close())


def _pause_after_timeouts(engine: Engine) -> None:
    """A frozen database must not take the threads that session checks need."""
    open_connection = _connector(engine)
    ready_probe = cache(lambda: _probe(engine, open_connection))
    breaker = Breaker(lambda: ready_probe()(), grace=0.25)

    @event.listens_for(engine, "handle_error")
    def trip_on_query_timeout(context: ExceptionContext) -> None:
        # The pool then reconnects, through the breaker. A failed ping may be one stale socket.
        timed_out = isinstance(context.original_exception.__context__, TimeoutError)
        if timed_out and not context.is_pre_ping:
            ready_probe()  # before the grace begins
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
        except Exception:
            if monotonic() - started > 1:
                breaker.trip()
            raise
