"""The table of revocations. Those that Redis has lost are applied again from here."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Index, String, func, insert, or_, select
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.core.db import Database, Id, Model, Record, Transaction
from hmdp.core.errors import EndReason


class RevocationRow(Model):
    """See `Revocation`."""

    __tablename__ = "hmdp_ending"
    __table_args__ = (
        Index("hmdp_ending_user", "user_id", "session_id"),
        Index("hmdp_ending_at", "at"),
    )

    id: Mapped[int] = mapped_column(Id, primary_key=True)
    at: Mapped[int] = mapped_column(BigInteger)
    user_id: Mapped[int] = mapped_column(Id)
    reason: Mapped[str] = mapped_column(String(16))
    session_id: Mapped[str | None] = mapped_column(String(16))
    cutoff: Mapped[int | None] = mapped_column(BigInteger)
    kept_id: Mapped[str | None] = mapped_column(String(16))


class Revocation(NamedTuple):
    """The end of one session, or with a `cutoff`, of all the sessions that a user had.

    A row with neither a session nor a cutoff ends nothing, and asks for `refresh_sessions`.
    """

    user_id: int
    reason: EndReason
    session_id: str | None = None  # the public id, never the token
    cutoff: int | None = None  # the account's new `revoked_all_at`
    kept_id: str | None = None  # the one session that a revoke-all spares
    id: int = 0  # given when it is saved, as is `at`
    at: int = 0

    @property
    def is_refresh(self) -> bool:
        return self.session_id is None and self.cutoff is None

    def covers(self, session_id: str, revoke_all_seen: int) -> bool:
        if self.cutoff is None:
            return session_id == self.session_id
        return revoke_all_seen < self.cutoff and session_id != self.kept_id


_COLUMNS = [getattr(RevocationRow, name) for name in Revocation._fields]
HIGHEST_ID = select(func.coalesce(func.max(RevocationRow.id), 0))


def add(tx: Transaction, revocations: Sequence[Revocation]) -> None:
    now = int(time.time())
    rows = [each._asdict() | {"at": now, "reason": each.reason.value} for each in revocations]
    for row in rows:
        del row["id"]
    tx.execute(insert(RevocationRow), rows)


def first_id_since(db: Database, seconds: float) -> int | None:
    # The "+ 0" makes the database use the index on `at`, and not scan the primary key.
    return db.scalar(select(func.min(RevocationRow.id + 0)).where(RevocationRow.at >= int(seconds)))


def after(db: Database, last_id: int, most: int) -> list[Revocation]:
    return _read(db, RevocationRow.id > last_id, most=most)


def that_may_cover(db: Database, user_id: int, session_id: str) -> list[Revocation]:
    """Return the session's own revocation and its user's revoke-alls, oldest first."""
    concerns_it = or_(RevocationRow.session_id == session_id, RevocationRow.session_id.is_(None))
    return _read(db, RevocationRow.user_id == user_id, concerns_it)


def pages_of(db: Database, user_id: int) -> Iterator[Sequence[Record]]:
    ends_any = or_(RevocationRow.session_id.is_not(None), RevocationRow.cutoff.is_not(None))
    own = select(*_COLUMNS).where(RevocationRow.user_id == user_id, ends_any)
    return db.pages(own, RevocationRow.id)


def _read(db: Database, *where: ColumnElement[bool], most: int | None = None) -> list[Revocation]:
    rows = db.read(select(*_COLUMNS).where(*where).order_by(RevocationRow.id).limit(most))
    return [Revocation(user_id, EndReason(reason), *rest) for user_id, reason, *rest in rows]
