"""Keeping the tables current."""

from collections.abc import Callable
from contextlib import suppress
from time import sleep

from sqlalchemy import Connection, exc, inspect, text

from hmdp.core.db import tutorial_tables
from hmdp.core.db.engine import Database
from hmdp.core.db.failures import DATABASE_ERRORS, as_failures
from hmdp.core.errors import Failure
from hmdp.core.files import MIGRATIONS
from hmdp.core.settings import Settings, SettingsError
from hmdp.core.texts import in_english
from hmdp.core.user_text import describe

# A table of our own, so that an application around us can have its own migrations.
VERSION_TABLE = "hmdp_alembic_version"
NEEDS_UPGRADE = in_english("error.needs_upgrade")
IS_NEWER = (
    "A newer release of hmdp has migrated this database, so there is nothing to do. This release "
    "works with it during an upgrade or a rollback. Upgrade this node when you can."
)
_REVISIONS = sorted(file.name[:4] for file in MIGRATIONS.glob("versions/[0-9]*.py"))
_CURRENT_REVISION = text(f"SELECT version_num FROM {VERSION_TABLE}")
_POSTGRES_LOCK = text(f"SELECT pg_try_advisory_xact_lock({int.from_bytes(b'hmdp')})")
_MYSQL_LOCK = text("SELECT GET_LOCK(LEFT(CONCAT('hmdp:', COALESCE(DATABASE(), '')), 64), 0)")


def upgrade(db: Database, report: Callable[[str], None] = lambda _: None) -> None:
    """Apply the pending migrations, however long they take, and `report` each as it begins."""
    from alembic import command, config, script  # slow to import, and most starts migrate nothing

    options = config.Config()
    options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    scripts = script.ScriptDirectory.from_config(options)
    with db.connection_without_timeout() as connection:
        _wait_for_our_turn(connection, report)
        options.attributes["connection"] = connection
        pending = _pending(connection)
        if pending == _REVISIONS and (problem := tutorial_tables.sharding(connection)):
            raise SettingsError(f"Nothing was changed. {problem}")
        for place, revision in enumerate(pending, 1):
            summary = scripts.get_revision(revision).doc
            report(f"[{place}/{len(pending)}] Migration {revision}: {summary}")
            command.upgrade(options, revision)
        connection.commit()


def _wait_for_our_turn(connection: Connection, report: Callable[[str], None]) -> None:
    if connection.dialect.name == "sqlite":
        with suppress(exc.OperationalError):  # another process is switching it on right now
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        return
    lock = _POSTGRES_LOCK if connection.dialect.name == "postgresql" else _MYSQL_LOCK
    if not connection.scalar(lock):
        report("Waiting for another process, which is migrating this database.")
        while not connection.scalar(lock):
            sleep(0.1)


def _current_revision(connection: Connection) -> str | None:
    has_begun = inspect(connection).has_table(VERSION_TABLE)
    return connection.scalar(_CURRENT_REVISION) if has_begun else None


def _pending(connection: Connection) -> list[str]:
    if (current := _current_revision(connection)) is None:
        return _REVISIONS
    return _REVISIONS[_REVISIONS.index(current) + 1 :] if current in _REVISIONS else []


def needs_upgrade(db: Database) -> bool:
    """Return whether migrations are pending. A newer release's schema has none."""
    with db.engine.connect() as connection:
        return bool(_pending(connection))


def is_newer(db: Database) -> bool:
    with db.engine.connect() as connection:
        return _current_revision(connection) not in (None, *_REVISIONS)


def is_known_to_be_behind(db: Database) -> bool:
    """Like `needs_upgrade`, but return False if the database is down."""
    with suppress(Failure), as_failures():
        return needs_upgrade(db)
    return False


def prepare(db: Database, settings: Settings) -> None:
    if db.engine.name == "sqlite":
        try:
            if settings.is_demo and needs_upgrade(db):
                upgrade(db)
        except DATABASE_ERRORS as error:
            raise SettingsError(f"Cannot use the SQLite DATABASE_URL: {describe(error)}") from None
    elif settings.regions != ("CN",):
        # We must start while the database is down. `doctor` runs this again.
        with suppress(Failure), as_failures():
            tutorial_tables.check_phone_column(db)
