"""The record of endings, from which those that Redis has lost are applied again."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Executable,
    Index,
    String,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.accounts.models import Standing
from hmdp.accounts.standing import change
from hmdp.core.db.engine import Database, Transaction
from hmdp.core.db.models import Id, Site, read_site
from hmdp.core.db.orm import Model
from hmdp.core.db.statements import insert_if_missing
from hmdp.core.errors import EndReason

_PRUNE_BATCH = 1000


class EndingRow(Model):
    """See `Ending`."""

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


class Ending(NamedTuple):
    """Of one session, or a sweep of all that a user had. Sessions are named by their public ids."""

    user_id: int
    reason: EndReason
    session_id: str | None = None
    cutoff: int | None = None  # a sweep's: the user's new `swept_at`
    kept_id: str | None = None
    id: int = 0  # given when it is saved, as is `at`
    at: int = 0

    def covers(self, session_id: str, sweep_seen: int) -> bool:
        if self.cutoff is None:
            return session_id == self.session_id
        return sweep_seen < self.cutoff and session_id != self.kept_id


_ENDINGS = select(*(getattr(EndingRow, name) for name in Ending._fields))
_HIGHEST_ID = select(func.max(EndingRow.id))


def add(tx: Transaction, endings: Sequence[Ending]) -> None:
    rows = [
        each._asdict() | {"at": int(time.time()), "reason": each.reason.value} for each in endings
    ]
    for row in rows:
        del row["id"]
    tx.execute(insert(EndingRow), rows)


def highest_id(db: Database) -> int:
    return db.scalar(_HIGHEST_ID) or 0


def first_id_since(db: Database, seconds: float) -> int | None:
    # With "+ 0", no database is tempted to walk the primary key from its start.
    return db.scalar(select(func.min(EndingRow.id + 0)).where(EndingRow.at >= int(seconds)))


def after(db: Database, last_id: int, most: int) -> list[Ending]:
    return _read(db, _ENDINGS.where(EndingRow.id > last_id).order_by(EndingRow.id).limit(most))


def that_may_cover(db: Database, user_id: int, session_id: str) -> list[Ending]:
    """The session's own ending and its user's sweeps, oldest first."""
    concerns_it = or_(EndingRow.session_id == session_id, EndingRow.session_id.is_(None))
    return _read(
        db, _ENDINGS.where(EndingRow.user_id == user_id, concerns_it).order_by(EndingRow.id)
    )


def of_user(db: Database, user_id: int) -> list[Ending]:
    return _read(db, _ENDINGS.where(EndingRow.user_id == user_id).order_by(EndingRow.id))


def prune(db: Database, before: float) -> bool:
    """Delete a batch of older rows. Returns whether more may be left."""
    old = select(EndingRow.id).where(EndingRow.at < int(before)).limit(_PRUNE_BATCH)
    ids = [row.id for row in db.read(old)]
    if ids:
        with db.transaction() as tx:
            tx.execute(delete(EndingRow).where(EndingRow.id.in_(ids)))
    return len(ids) == _PRUNE_BATCH


def _read(db: Database, query: Executable) -> list[Ending]:
    return [Ending(user_id, EndReason(reason), *rest) for user_id, reason, *rest in db.read(query)]


def longest_lifetime(db: Database, current: int) -> int:
    """Lowering SESSION_LIFETIME does not shorten the sessions that exist."""
    if (longest := read_site(db).longest_lifetime) < current:
        with db.transaction() as tx:
            longer = update(Site).where(Site.longest_lifetime < current)
            tx.execute(longer.values(longest_lifetime=current))
    return max(int(longest), current)


def note_sweep(
    tx: Transaction, user_id: int, reason: EndReason, *, kept_id: str | None = None
) -> None:
    """Commit this before a sweep. It ends the sessions that the sweep misses, or Redis revives."""
    insert_if_missing(tx, Standing, user_id=user_id)
    last = select(Standing.swept_at).where(Standing.user_id == user_id).with_for_update()
    cutoff = max(int(time.time()), (tx.scalar(last) or 0) + 1)
    change(tx, user_id, swept_at=cutoff, sweep_reason=reason.value)
    add(tx, [Ending(user_id, reason, cutoff=cutoff, kept_id=kept_id)])
