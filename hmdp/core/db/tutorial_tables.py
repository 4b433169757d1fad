"""Checks that the tutorial's tables, which a fork may have changed, can hold what we store."""

import re
from collections.abc import Iterator

from sqlalchemy import Connection, Enum, String, column, inspect, select, table, text

from hmdp.core.db.engine import MYSQL, Database
from hmdp.core.db.orm import Model
from hmdp.core.settings import SettingsError
from hmdp.core.user_text import printable

_SHARD = re.compile("tb_user_?[0-9]{1,3}")
_SAMPLE = 100
_NARROW_MYSQL_COLUMNS = text(
    "SELECT DISTINCT table_name, character_set_name FROM information_schema.columns "
    "WHERE table_schema = DATABASE() AND table_name IN ('tb_user', 'tb_user_info') "
    "AND column_name IN ('nick_name', 'icon', 'city', 'introduce') "
    "AND character_set_name NOT IN ('utf8mb4', 'gb18030', 'utf16', 'utf32') ORDER BY 1, 2"
)


def problems(db: Database) -> list[str]:
    """Return the cause and the cure of whatever would keep users from their accounts."""
    with db.engine.connect() as connection:
        found = [sharding(connection)]
        for name in filter(inspect(connection).has_table, ("tb_user", "tb_user_info")):
            found += _unfit_columns(connection, name)
    return [printable(each) for each in found if each]


def sharding(connection: Connection) -> str | None:
    """Return the cause and the cure, if users are in tables such as `tb_user_0`."""
    names = filter(_SHARD.fullmatch, inspect(connection).get_table_names())
    shards = [name for name in sorted(names) if _has_other_users(connection, name)]
    if not shards:
        return None
    return (
        f"Users are in {', '.join(shards)}, but hmdp reads only tb_user, and would give them new "
        "accounts. Merge them into one tb_user with their ids, have the Java backend use that, "
        "and rename the old tables. If those are only copies, just rename them."
    )


def _has_other_users(connection: Connection, name: str) -> bool:
    tables, phone = inspect(connection), column("phone", String)
    if "phone" not in (each["name"].lower() for each in tables.get_columns(name)):
        return False
    if not tables.has_table("tb_user"):
        return True
    sample = select(phone).select_from(table(name)).where(phone.is_not(None)).limit(_SAMPLE)
    phones = set(map(str, connection.scalars(sample)))
    known = select(phone).select_from(table("tb_user")).where(phone.in_(phones))
    return bool(phones - set(connection.scalars(known)))


def _unfit_columns(connection: Connection, name: str) -> Iterator[str]:
    theirs = {each["name"].lower(): each for each in inspect(connection).get_columns(name)}
    ours = Model.metadata.tables[name].columns
    for missing in (each for each in ours if each.name not in theirs):
        cure = f"ALTER TABLE {name} ADD {missing.name} {missing.type.compile(connection.dialect)};"
        yield f"{name} lacks the tutorial's {missing.name}, which hmdp uses. Run: {cure}"
    is_mysql = connection.dialect.name in MYSQL
    if is_mysql and "STRICT" not in connection.scalar(text("SELECT @@sql_mode")):
        return  # the server then makes a value up
    for own_name, each in theirs.items():
        fills_itself = any(map(each.get, ("nullable", "autoincrement", "computed", "identity")))
        if fills_itself or each["default"] is not None:
            continue
        if own_name not in ours and not (is_mysql and isinstance(each["type"], Enum)):
            cure = f"ALTER TABLE {name} ALTER COLUMN {own_name} SET DEFAULT <value>;"
            yield (
                f"{name}.{own_name} is NOT NULL and has no default, so hmdp cannot add a row. "
                f"Allow NULL there, or run: {cure}"
            )
        elif (name, own_name) == ("tb_user", "id") and is_mysql:
            kind = each["type"].compile(connection.dialect)
            cure = f"ALTER TABLE tb_user MODIFY id {kind} AUTO_INCREMENT;"
            yield f"tb_user.id is not AUTO_INCREMENT, so hmdp cannot add a user. Run: {cure}"


def check_phone_column(db: Database) -> None:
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
            for name, charset in connection.execute(_NARROW_MYSQL_COLUMNS):
                cure = f"Run: ALTER TABLE {name} CONVERT TO CHARACTER SET utf8mb4;"
                found.append((f"The table {name}", charset, cure))
            charset = connection.scalar(text("SELECT @@character_set_connection"))
            if charset != "utf8mb4":
                found.append(("The connection", charset, "Take charset out of DATABASE_URL."))
        elif db.engine.name == "postgresql":
            encoding = connection.scalar(text("SHOW server_encoding"))
            if encoding != "UTF8":
                found.append(("The database", encoding, "Move it to one with ENCODING 'UTF8'."))
    return found
