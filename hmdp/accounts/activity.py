"""When each user was last active, and last passed an SMS code. Redis does not keep these."""

import time
from itertools import islice

from sqlalchemy import select

from hmdp.accounts.models import Activity, User
from hmdp.core.db import Database, Record, Transaction, upsert

_BATCH = 500


class ActivityLog:
    """Collects activity in memory and saves it later, so that a check never waits for SQL."""

    def __init__(self, db: Database) -> None:
        self._db = db
        # A worker writes a user's row once in each period, so a row can be that many seconds old.
        self.period_length = 3600
        self.records_sign_ups = False
        self._period = 0
        self._seen: set[int] = set()
        self._unsaved: dict[int, int] = {}

    def add(self, tx: Transaction, user_id: int, *, code_phone: str | None = None) -> None:
        """Record a use. `code_phone` is the number whose SMS code the account has just passed."""
        now = int(time.time())
        code = {"code_at": now, "code_phone": code_phone} if code_phone else {}
        upsert(tx, Activity, [{"user_id": user_id, "at": now, **code}])

    def vouch(self, tx: Transaction, user_id: int, *, has_moved: bool = False) -> None:
        """Record that the account holds its number, without a code. A new number is unverified."""
        now, moved = int(time.time()), {"code_phone": ""} if has_moved else {}
        upsert(tx, Activity, [{"user_id": user_id, "at": now, "vouched_at": now, **moved}])

    def mark_saved(self, user_id: int) -> None:
        """Skip the user for the rest of this period. Call it once `add` is committed."""
        self._seen_in_this_period().add(user_id)

    def record(self, user_id: int) -> None:
        if user_id not in (seen := self._seen_in_this_period()):
            seen.add(user_id)
            self._unsaved[user_id] = int(time.time())

    def save(self) -> bool:
        """Write a batch, and return whether more is left."""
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
        unsaved = self._unsaved.get(user_id)  # read first, as it may be saved meanwhile
        row = self.row(user_id)
        return max(unsaved or 0, row.at if row else 0) or None

    def row(self, user_id: int) -> Record | None:
        return self._db.first(select(Activity).where(Activity.user_id == user_id))

    def _seen_in_this_period(self) -> set[int]:
        if (period := int(time.time()) // self.period_length) != self._period:
            self._period, self._seen = period, set()
        return self._seen
