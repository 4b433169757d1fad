"""When each user was last active, and last passed an SMS code. Redis would forget both too soon."""

import time
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice

from sqlalchemy import select, update

from hmdp.accounts.models import Activity, User
from hmdp.core.db.engine import Database, Record, Transaction
from hmdp.core.db.models import Site, read_site
from hmdp.core.db.statements import upsert
from hmdp.core.settings import Settings

_BATCH = 500


class ActivityLog:
    """A check must not wait for the database, so its notes are saved in the background."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, dormant_after = db, settings.dormant_after
        self._is_strict = settings.strict_security and dormant_after > 0
        # A worker writes a user's row once in each period, so that is how stale a row can be.
        self._period_length = min(3600, dormant_after // 100 + 1) if dormant_after else 3600
        self._period = 0
        self._noted: set[int] = set()
        self._unsaved: dict[int, int] = {}

    def add(self, tx: Transaction, user_id: int, *, code_phone: str | None = None) -> None:
        """Record a use. `code_phone` is the number whose SMS code the account has just passed."""
        now = int(time.time())
        code = {"code_at": now, "code_phone": code_phone} if code_phone else {}
        upsert(tx, Activity, [{"user_id": user_id, "at": now, **code}])

    def vouch(self, tx: Transaction, user_id: int, *, has_moved: bool = False) -> None:
        """Start dormancy's clock again without a code. After a move, the number is unverified."""
        now, moved = int(time.time()), {"code_phone": ""} if has_moved else {}
        upsert(tx, Activity, [{"user_id": user_id, "at": now, "vouched_at": now, **moved}])

    def note_saved(self, user_id: int) -> None:
        """After `add` is committed."""
        self._noted_in_this_period().add(user_id)

    def note(self, user_id: int) -> None:
        if user_id not in (noted := self._noted_in_this_period()):
            noted.add(user_id)
            self._unsaved[user_id] = int(time.time())

    def save(self) -> bool:
        """Returns whether more is left."""
        if not (batch := dict(islice(self._unsaved.copy().items(), _BATCH))):
            return False
        with self._db.transaction() as tx:
            # In the order of their ids, or two workers could deadlock.
            ids = tx.scalars(select(User.id).where(User.id.in_(batch)).order_by(User.id)).all()
            if ids:
                upsert(tx, Activity, [{"user_id": each, "at": batch[each]} for each in ids])
        for user_id, at in batch.items():
            if self._unsaved.get(user_id) == at:
                self._unsaved.pop(user_id, None)
        return bool(self._unsaved)

    def recorded(self, user_id: int) -> int | None:
        unsaved = self._unsaved.get(user_id)  # first, since it may be saved meanwhile
        row = self._row(user_id)
        return max(unsaved or 0, row.at if row else 0) or None

    def unused_since(self, user_id: int) -> int:
        """With no record, that is since the records began, or since the account did."""
        return self.recorded(user_id) or max(
            self._created_at(user_id), int(read_site(self._db).activity_since)
        )

    def last_code_at(self, user_id: int) -> int | None:
        row = self._row(user_id)
        return row.code_at if row else None

    def is_verified(self, user_id: int, phone: str) -> bool:
        """Whether the account has passed a code to that number, or is older than those records."""
        row = self._row(user_id)
        if row and row.code_phone is not None:
            return bool(row.code_phone == phone)
        return user_id <= (read_site(self._db).verified_up_to or 0)

    def unconfirmed_since(self, user_id: int) -> int:
        """When the account last showed that it holds its number, for STRICT_SECURITY."""
        row = self._row(user_id)
        shown_at = max(row.code_at or 0, row.vouched_at or 0) if row else 0
        return max(shown_at or self._created_at(user_id), self.strict_since or 0)

    @cached_property
    def strict_since(self) -> int | None:
        """Since when dormancy has counted from codes. The first call records that, or its end."""
        return strict_dormancy_since(self._db, is_on=self._is_strict)

    def _row(self, user_id: int) -> Record | None:
        with self._db.reading() as connection:
            return connection.execute(select(Activity).where(Activity.user_id == user_id)).first()

    def _created_at(self, user_id: int) -> int:
        with self._db.reading() as connection:
            created = connection.scalar(select(User.create_time).where(User.id == user_id))
        # The column has no time zone, which puts this out by some hours at most.
        return int(created.replace(tzinfo=UTC).timestamp()) if isinstance(created, datetime) else 0

    def _noted_in_this_period(self) -> set[int]:
        if (period := int(time.time()) // self._period_length) != self._period:
            self._period, self._noted = period, set()
        return self._noted


def strict_dormancy_since(db: Database, *, is_on: bool) -> int | None:
    """Record when it was turned on, or forget that when it is off, and return the record."""
    since: int | None = read_site(db).strict_dormancy_since
    if is_on != bool(since):
        since = int(time.time()) if is_on else None
        with db.transaction() as tx:
            tx.execute(update(Site).values(strict_dormancy_since=since))
    return since
