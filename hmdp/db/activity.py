"""When each user was last active. Redis would forget it long before an account is dormant."""

import time
from datetime import UTC, datetime
from itertools import islice

from sqlalchemy import select

from hmdp.db import site
from hmdp.db.engine import Database, Transaction
from hmdp.db.models import Activity, User
from hmdp.db.statements import upsert

_BATCH = 500


class ActivityLog:
    """A check must not wait for the database, so its notes are saved in the background."""

    def __init__(self, db: Database, dormant_after: int) -> None:
        self._db = db
        # A worker writes a user's row once in each period, so that is how stale a row can be.
        self._period_length = min(3600, dormant_after // 100 + 1) if dormant_after else 3600
        self._period = 0
        self._noted: set[int] = set()
        self._unsaved: dict[int, int] = {}

    def add(self, tx: Transaction, user_id: int) -> None:
        upsert(tx, Activity, [{"user_id": user_id, "at": int(time.time())}])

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
        with self._db.reading() as connection:
            saved = connection.scalar(select(Activity.at).where(Activity.user_id == user_id))
        return max(unsaved or 0, saved or 0) or None

    def unused_since(self, user_id: int) -> int:
        """With no record, that is since the records began, or since the account did."""
        if recorded := self.recorded(user_id):
            return recorded
        with self._db.reading() as connection:
            created = connection.scalar(select(User.create_time).where(User.id == user_id))
        # The column has no time zone, which puts this out by some hours at most.
        born = created.replace(tzinfo=UTC).timestamp() if isinstance(created, datetime) else 0
        return int(max(born, site.read(self._db).activity_since))

    def _noted_in_this_period(self) -> set[int]:
        if (period := int(time.time()) // self._period_length) != self._period:
            self._period, self._noted = period, set()
        return self._noted
