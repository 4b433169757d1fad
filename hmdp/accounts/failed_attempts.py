"""Wrong passwords and codes, gathered in memory and written to the audit trail in the background.

A request only counts, whether or not the phone has an account, so its time does not tell which.
"""

import threading
import time
from collections import Counter

from sqlalchemy import func, select, update

from hmdp.accounts import audit
from hmdp.accounts.models import AuditEntry, User
from hmdp.core.background import after_fork
from hmdp.core.db import Database, Transaction
from hmdp.core.visitor import Visitor

_ONE_ENTRY_FOR = 3600  # seconds
_MOST_WAITING = 10_000
_BATCH = 200


class FailedAttempts:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._start_empty()
        after_fork(self, FailedAttempts._start_empty)

    def _start_empty(self) -> None:
        self._lock = threading.Lock()
        # By phone: who made the first attempt, and how many there were of each action.
        self._waiting: dict[str, tuple[Visitor, Counter[str]]] = {}

    def record(self, action: str, phone: str, visitor: Visitor) -> None:
        first = Visitor("anonymous", visitor.address, visitor.network, visitor.device)
        self._add(phone, first, Counter([action]))

    def forget(self, phone: str) -> None:
        """Drop the attempts at a phone that is just registering, since it had no account then."""
        with self._lock:
            self._waiting.pop(phone, None)

    def save(self) -> bool:
        """Write a batch, and return whether more is left."""
        with self._lock:
            batch = {phone: self._waiting.pop(phone) for phone in list(self._waiting)[:_BATCH]}
        if not batch:
            return False
        # In the order of their ids, or two workers could deadlock.
        holders = select(User.id, User.phone).where(User.phone.in_(batch)).order_by(User.id)
        try:
            with self._db.transaction() as tx:
                for user_id, phone in tx.execute(holders).all():
                    visitor, counts = batch[phone]
                    for action in sorted(counts):
                        _count(tx, user_id, action, visitor, counts[action])
        except Exception:
            for phone, waiting in batch.items():
                self._add(phone, *waiting)
            raise
        return bool(self._waiting)

    def _add(self, phone: str, visitor: Visitor, counts: Counter[str]) -> None:
        with self._lock:
            if phone in self._waiting or len(self._waiting) < _MOST_WAITING:
                self._waiting.setdefault(phone, (visitor, Counter()))[1].update(counts)


def _count(tx: Transaction, user_id: int, action: str, visitor: Visitor, attempts: int) -> None:
    """Add the attempts to the last hour's entry, or start a new entry."""
    is_open = AuditEntry.at > int(time.time()) - _ONE_ENTRY_FOR
    latest = select(func.max(AuditEntry.id)).filter_by(user_id=user_id, action=action)
    if entry_id := tx.scalar(latest.where(is_open)):
        more = update(AuditEntry).values(attempts=AuditEntry.attempts + attempts)
        tx.execute(more.where(AuditEntry.id == entry_id))
    else:
        entry = audit.new_entry(action, user_id, visitor, visitor.device)
        audit.save(tx, [entry | {"attempts": attempts}])
