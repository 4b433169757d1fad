"""Service keys, of which only a digest is stored."""

import hashlib
import time
from collections.abc import Sequence

from sqlalchemy import delete, insert, select

from hmdp.db.engine import Database, Record, Transaction
from hmdp.db.models import ServiceKey


def listing(db: Database) -> Sequence[Record]:
    with db.reading() as connection:
        return connection.execute(select(ServiceKey).order_by(ServiceKey.name)).all()


def find(db: Database, key: str) -> Record | None:
    query = select(ServiceKey).where(ServiceKey.digest == _digest(key))
    with db.reading() as connection:
        return connection.execute(query).first()


def add(tx: Transaction, key: str, *, name: str, scope: str) -> None:
    row = {"name": name, "digest": _digest(key), "scope": scope, "created_at": int(time.time())}
    tx.execute(insert(ServiceKey), row)


def remove(tx: Transaction, name: str) -> str | None:
    """The name as it was stored, which on MySQL may be in another case. None if there is none."""
    stored = tx.scalar(select(ServiceKey.name).where(ServiceKey.name == name))
    tx.execute(delete(ServiceKey).where(ServiceKey.name == name))
    return stored


def _digest(key: str) -> str:
    # 192 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
