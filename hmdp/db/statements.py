"""What each database spells its own way."""

from typing import Any

from sqlalchemy.dialects import mysql, postgresql, sqlite

from hmdp.db.engine import MYSQL, Transaction
from hmdp.db.models import Base


def insert_if_missing(tx: Transaction, table: type[Base], **key: Any) -> None:
    """Add a row of defaults, unless there is one with that primary key."""
    if tx.dialect.name in MYSQL:
        # INSERT IGNORE takes a shared lock, on which two updates that follow it would deadlock.
        tx.execute(mysql.insert(table).values(key).on_duplicate_key_update(key))
    else:
        insert = sqlite.insert if tx.dialect.name == "sqlite" else postgresql.insert
        tx.execute(insert(table).values(key).on_conflict_do_nothing())
