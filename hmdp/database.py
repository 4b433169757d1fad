"""Connecting to the database, with short timeouts, and keeping its schema current."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from time import monotonic
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from flask import Flask
from sqlalchemy import Engine, ExceptionContext, event, exc, inspect, make_url

from hmdp.breaker import Breaker
from hmdp.errors import Unavailable
from hmdp.folders import MIGRATIONS
from hmdp.i18n import translate
from hmdp.models import db
from hmdp.redact import redact
from hmdp.settings import Settings, SettingsError

log = logging.getLogger(__name__)
# A table of our own, so that an application around us can have its own migrations.
VERSION_TABLE = "hmdp_alembic_version"
DATABASE_ERRORS = (exc.DBAPIError, exc.TimeoutError)
WIDEN_PHONE = "ALTER TABLE tb_user MODIFY phone varchar(16) NOT NULL;"
NEEDS_UPGRADE = translate("en", "error.needs_upgrade")
_TIMEOUT = 3


def connect(app: Flask, settings: Settings) -> None:
    try:
        url = make_url(settings.database_url or "sqlite:///hmdp.db")
        # Parameters hold phones and password hashes, and would be quoted in error messages.
        options: dict[str, Any] = {"hide_parameters": True}
        if url.get_backend_name() == "sqlite":
            options["connect_args"] = {"timeout": 10}
        else:
            options |= {"pool_pre_ping": True, "pool_size": 8, "pool_timeout": _TIMEOUT}
            # A login's second look at the account must see what was committed meanwhile.
            options["isolation_level"] = "READ COMMITTED"
        if url.get_backend_name() in ("mysql", "mariadb"):
            timeouts = dict.fromkeys(("connect_timeout", "read_timeout"), str(_TIMEOUT))
            url = url.set(query={"charset": "utf8mb4", **timeouts, **url.query})
        app.config["SQLALCHEMY_DATABASE_URI"] = url
        app.config["SQLALCHEMY_ENGINE_OPTIONS"] = options
        db.init_app(app)
    except (exc.ArgumentError, ValueError):
        raise SettingsError(
            "Bad setting DATABASE_URL: write it as mysql+pymysql://user:password@host/database."
        ) from None
    except ModuleNotFoundError as error:
        raise SettingsError(
            f"DATABASE_URL needs the driver {error.name}. For MySQL, begin the URL with "
            'mysql+pymysql:// and install the extra hmdp[mysql]: pip install ".[mysql]"'
        ) from None
    with app.app_context():
        if db.engine.name == "sqlite":
            event.listen(db.engine, "connect", _relax_sqlite)
        else:
            _pause_after_timeouts(db.engine)


def _relax_sqlite(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA synchronous=NORMAL")  # safe with WAL, and far faster


def _pause_after_timeouts(engine: Engine) -> None:
    """A frozen database must not take the threads that session checks need."""
    args, kwargs = engine.dialect.create_connect_args(engine.url)
    breaker = Breaker(lambda: engine.dialect.connect(*args, **kwargs).close(), grace=0.25)

    @event.listens_for(engine, "handle_error")
    def trip_on_query_timeout(context: ExceptionContext) -> None:
        # The pool then reconnects, through the breaker. A failed ping may be one stale socket.
        timed_out = isinstance(context.original_exception.__context__, TimeoutError)
        if timed_out and not context.is_pre_ping:
            breaker.trip()

    @event.listens_for(engine, "do_connect")
    def guarded_connect(dialect: Any, _record: object, args: Any, kwargs: Any) -> Any:
        if not breaker.admits():
            raise Unavailable
        started = monotonic()
        try:
            return dialect.connect(*args, **kwargs)
        except TypeError as error:
            raise SettingsError(f"Bad option in DATABASE_URL: {error}") from None
        except Exception:
            if monotonic() - started > 1:
                breaker.trip()
            raise


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {redact(str(getattr(error, 'orig', error)))}"


def unavailable(error: Exception) -> Unavailable:
    log.error("The database failed: %s", describe(error))
    return Unavailable()


@contextmanager
def or_unavailable() -> Iterator[None]:
    try:
        yield
    except DATABASE_ERRORS as error:
        raise unavailable(error) from error


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def upgrade() -> None:
    with db.engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            with suppress(exc.OperationalError):  # another process is switching it on right now
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # one process migrates at a time
        config = alembic_config()
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        connection.commit()


def needs_upgrade() -> bool:
    """False also on a newer release's schema, as during a rolling upgrade."""
    with db.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        current = context.get_current_revision()
    return current is None or current in _older_revisions()


@cache  # Alembic imports every migration to list them, and each /readyz asks
def _older_revisions() -> frozenset[str]:
    _head, *older = (each.revision for each in ScriptDirectory(MIGRATIONS).walk_revisions())
    return frozenset(older)


def prepare(settings: Settings) -> None:
    if db.engine.name == "sqlite":
        try:
            if settings.is_demo:
                upgrade()
        except DATABASE_ERRORS as error:
            raise SettingsError(f"Cannot use the SQLite DATABASE_URL: {describe(error)}") from None
    elif settings.regions != ("CN",):
        # We must start while the database is down. `doctor` runs this again.
        with suppress(Unavailable), or_unavailable():
            _check_phone_column()


def _check_phone_column() -> None:
    tables = inspect(db.engine)
    columns = tables.get_columns("tb_user") if tables.has_table("tb_user") else []
    if any(c["name"] == "phone" and getattr(c["type"], "length", 16) < 16 for c in columns):
        raise SettingsError(f"REGIONS beyond CN need a wider tb_user.phone. Run: {WIDEN_PHONE}")
