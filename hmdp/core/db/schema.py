"""Keeping the tables current, and checking that the tutorial's can hold what we store."""

from contextlib import suppress
from time import sleep

from sqlalchemy import exc, inspect, text

from hmdp.core.db.engine import MYSQL, Database
from hmdp.core.db.failures import DATABASE_ERRORS, as_failures
from hmdp.core.errors import Failure
from hmdp.core.files import MIGRATIONS
from hmdp.core.settings import Settings, SettingsError
from hmdp.core.texts import in_english
from hmdp.core.user_text import describe

# A table of our own, so that an application around us can have its own migrations.
VERSION_TABLE = "hmdp_alembic_version"
NEEDS_UPGRADE = in_english("error.needs_upgrade")
_REVISIONS = sorted(file.name[:4] for file in MIGRATIONS.glob("versions/[0-9]*.py"))
_CURRENT_REVISION = text(f"SELECT version_num FROM {VERSION_TABLE}")
_TRY_MIGRATION_LOCK = text(f"SELECT pg_try_advisory_xact_lock({int.from_bytes(b'hmdp')})")
_NARROW_MYSQL_COLUMNS = text(
    "SELECT DISTINCT table_name, character_set_name FROM information_schema.columns "
    "WHERE table_schema = DATABASE() AND table_name IN ('tb_user', 'tb_user_info') "
    "AND column_name IN ('nick_name', 'icon', 'city', 'introduce') "
    "AND character_set_name NOT IN ('utf8mb4', 'gb18030', 'utf16', 'utf32') ORDER BY 1, 2"
)


def upgrade(db: Database) -> None:
    from alembic import command, config  # slow to import, and most starts migrate nothing

    options = config.Config()
    options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with db.engine.connect() as connection:
        # One process migrates at a time.
        if connection.dialect.name == "sqlite":
            with suppress(exc.OperationalError):  # another process is switching it on right now
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        elif connection.dialect.name == "postgresql":
            while not connection.scalar(_TRY_MIGRATION_LOCK):  # a blocking lock would time out
                sleep(0.1)
        options.attributes["connection"] = connection
        command.upgrade(options, "head")
        connection.commit()


def needs_upgrade(db: Database) -> bool:
    """Return whether migrations are pending. A newer release's schema has none."""
    with db.engine.connect() as connection:
        has_begun = inspect(connection).has_table(VERSION_TABLE)
        current = connection.scalar(_CURRENT_REVISION) if has_begun else None
    return current is None or current in _REVISIONS[:-1]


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
            _check_phone_column(db)


def _check_phone_column(db: Database) -> None:
    tables = inspect(db.engine)
    columns = tables.get_columns("tb_user") if tables.has_table("tb_user") else []
    if any(c["name"] == "phone" and (getattr(c["type"], "length", 0) or 16) < 16 for c in columns):
        change = "ALTER phone TYPE varchar(16)"
        if db.engine.name in MYSQL:
            change = "MODIFY phone varchar(16) NOT NULL"
        raise SettingsError(
            f"REGIONS beyond CN need a wider tb_user.phone. Run: ALTER TABLE tb_user {change};"
        )


def narrow_character_sets(db: Database) -> list[tuple[str, str, str]]:
    """Return the name, character set and cure of each thing that cannot hold all of Unicode."""
    found = []
    with db.engine.connect() as connection:
        if db.engine.name in MYSQL:
            for table, charset in connection.execute(_NARROW_MYSQL_COLUMNS):
                cure = f"Run: ALTER TABLE {table} CONVERT TO CHARACTER SET utf8mb4;"
                found.append((f"The table {table}", charset, cure))
            charset = connection.scalar(text("SELECT @@character_set_connection"))
            if charset != "utf8mb4":
                found.append(("The connection", charset, "Take charset out of DATABASE_URL."))
        elif db.engine.name == "postgresql":
            encoding = connection.scalar(text("SHOW server_encoding"))
            if encoding != "UTF8":
                found.append(("The database", encoding, "Move it to one with ENCODING 'UTF8'."))
    return found
