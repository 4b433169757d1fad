"""Blocked phone prefixes and networks."""

import time
from collections.abc import Sequence

from sqlalchemy import delete, insert, select

from hmdp.accounts.models import Block
from hmdp.core.db.engine import Database, Record, Transaction

_ALL = select(Block).order_by(Block.pattern)


def listing(db: Database) -> Sequence[Record]:
    with db.reading() as connection:
        return connection.execute(_ALL).all()


def add(tx: Transaction, pattern: str) -> None:
    tx.execute(insert(Block), {"pattern": pattern, "created_at": int(time.time())})


def remove(tx: Transaction, pattern: str) -> bool:
    return bool(tx.execute(delete(Block).where(Block.pattern == pattern)).rowcount)
