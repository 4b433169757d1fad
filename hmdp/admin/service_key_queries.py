"""Service keys, of which only a digest is stored."""

import time
from collections.abc import Sequence

from sqlalchemy import delete, insert, select

from hmdp.accounts.models import ServiceKey
from hmdp.core.crypto import digest_of
from hmdp.core.db.engine import Database, Record, Transaction


def listing(db: Database) -> Sequence[Record]:
    with db.reading() as connection:
        return connection.execute(select(ServiceKey).order_by(ServiceKey.name)).all()


def made_by(db: Database, admin_id: int) -> list[Record]:
    return [key for key in listing(db) if key.made_by == f"admin:{admin_id}"]


def find(db: Database, key: str) -> Record | None:
    query = select(ServiceKey).where(ServiceKey.digest == digest_of(key))
    with db.reading() as connection:
        return connection.execute(query).first()


def add(tx: Transaction, key: str, *, name: str, scope: str, made_by: str) -> None:
    row = {"name": name, "digest": digest_of(key), "scope": scope, "made_by": made_by}
    tx.execute(insert(ServiceKey), row | {"created_at": int(time.time())})


def remove(tx: Transaction, name: str) -> str | None:
    """The name as it was stored, which on MySQL may be in another case. None if there is none."""
    stored = tx.scalar(select(ServiceKey.name).where(ServiceKey.name == name))
    tx.execute(delete(ServiceKey).where(ServiceKey.name == name))
    return stored
