"""Inserts whose SQL differs between SQLite, MySQL and PostgreSQL."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import Executable
from sqlalchemy.dialects import mysql, postgresql, sqlite

from hmdp.core.db.engine import MYSQL, Transaction
from hmdp.core.db.orm import Model


def insert_if_missing(
    tx: Transaction, table: type[Model], others: dict[str, Any] | None = None, /, **key: Any
) -> None:
    """Add a row of `others` and defaults, unless there is one with that primary key."""
    row = key | (others or {})
    if tx.dialect.name in MYSQL:
        # INSERT IGNORE takes a shared lock, on which two updates that follow it would deadlock.
        tx.execute(mysql.insert(table).values(row).on_duplicate_key_update(key))
    else:
        insert = sqlite.insert if tx.dialect.name == "sqlite" else postgresql.insert
        tx.execute(insert(table).values(row).on_conflict_do_nothing())


def upsert(tx: Transaction, table: type[Model], rows: Sequence[dict[str, Any]]) -> None:
    """Add each row, or overwrite those columns in the one with its primary key."""
    tx.execute(_upsert(tx.dialect.name, table, tuple(rows[0])), rows)


@cache  # every login needs one, and building it takes longer than running it
def _upsert(dialect: str, table: type[Model], given: tuple[str, ...]) -> Executable:
    keys = [column.name for column in table.__table__.columns if column.primary_key]
    others = [name for name in given if name not in keys] or keys
    if dialect in MYSQL:
        add = mysql.insert(table)
        return add.on_duplicate_key_update({name: add.inserted[name] for name in others})
    insert = (sqlite.insert if dialect == "sqlite" else postgresql.insert)(table)
    changes = {name: insert.excluded[name] for name in others}
    return insert.on_conflict_do_update(index_elements=keys, set_=changes)
