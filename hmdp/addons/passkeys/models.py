"""The tables of passkeys, and their queries."""

import time
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import BigInteger, Index, String, Text, delete, func, insert, select, update
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.addons.factors.models import OfEveryFactor
from hmdp.core.db import Database, Id, Model, Record, Transaction
from hmdp.core.errors import Conflict

LONGEST_NAME = 64


class Passkey(OfEveryFactor, Model):
    __tablename__ = "hmdp_passkey"
    __table_args__ = (Index("hmdp_passkey_user", "user_id"),)

    # The digest of `credential_id`, which may be too long for an index.
    id: Mapped[str] = mapped_column(String(64), primary_key=True)
    user_id: Mapped[int] = mapped_column(Id)
    name: Mapped[str] = mapped_column(String(LONGEST_NAME))
    credential_id: Mapped[str] = mapped_column(Text)  # in base64url, as is the next
    public_key: Mapped[str] = mapped_column(Text)
    transports: Mapped[str] = mapped_column(String(128))
    sign_count: Mapped[int] = mapped_column(BigInteger)
    used_at: Mapped[int | None] = mapped_column(BigInteger)
    host: Mapped[str | None] = mapped_column(String(255))  # an older row gets it at its next use


class Offer(Model):
    __tablename__ = "hmdp_passkey_offer"

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    at: Mapped[int] = mapped_column(BigInteger)


def of_user(db: Database, user_id: int) -> Sequence[Record]:
    query = select(Passkey).where(Passkey.user_id == user_id)
    return db.read(query.order_by(Passkey.created_at, Passkey.id))


def count_by_host(db: Database) -> dict[str, int]:
    query = select(Passkey.host, func.count()).where(Passkey.host.is_not(None))
    return dict(db.read(query.group_by(Passkey.host)))


def record_use(db: Database, row: Record, host: str, sign_count: int, *, is_synced: bool) -> bool:
    """Save a use. Return False if the passkey was removed, or its counter is past this one."""
    change = update(Passkey).where(Passkey.id == row.id)
    if not is_synced:  # each copy of a synced passkey has its own counter
        change = change.where(Passkey.sign_count < max(sign_count, 1))  # many always report 0
    return bool(db.write(change.values(host=host, sign_count=sign_count, used_at=int(time.time()))))


def remove(tx: Transaction, row: Record) -> bool:
    """Delete a passkey, and return whether its user has another."""
    tx.execute(delete(Passkey).where(Passkey.id == row.id))
    return bool(tx.scalar(select(Passkey.id).where(Passkey.user_id == row.user_id).limit(1)))


def offered_at(db: Database, user_id: int) -> int | None:
    return db.scalar(select(Offer.at).where(Offer.user_id == user_id))


def record_offer(db: Database, user_id: int) -> bool:
    """Record that a passkey was offered. Return False if the user has had the offer before."""
    with suppress(Conflict):
        offer = insert(Offer).values(user_id=user_id, at=int(time.time()))
        return not offered_at(db, user_id) and bool(db.write(offer))
    return False


def erase_offer(tx: Transaction, user_id: int) -> None:
    tx.execute(delete(Offer).where(Offer.user_id == user_id))
