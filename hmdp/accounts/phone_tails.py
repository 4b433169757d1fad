"""Our own index of each phone's last digits, since we add none to the tutorial's table.

It follows `tb_user` by id in the background, so it also gets the users that others insert.
"""

from sqlalchemy import delete, exists, func, insert, select, update

from hmdp.accounts.models import AuditEntry, PhoneTail, User
from hmdp.core.db import Database, Transaction, insert_if_missing
from hmdp.core.db.models import Installation, read_installation
from hmdp.core.services import Services

DIGITS = 4
# The newest users are left out, because their ids can commit out of order. A search reads them all.
NEWEST = 1000
_BATCH = 10_000
# This stands in for the newest user. A lock on the tutorial's table must not hold up the poll.
_NEWEST_ENTRY = select(func.max(AuditEntry.id))


class Indexer:
    """The periodic task. It looks for work at the start, and then while the site is in use."""

    def __init__(self) -> None:
        self._done_at = -1

    def __call__(self, services: Services) -> bool:
        newest = services.poll.latest(_NEWEST_ENTRY)
        if newest != self._done_at and index_more(services.db):
            return True
        self._done_at = newest
        return False


def index_more(db: Database) -> bool:
    """Index the next batch of users, and return whether more is left."""
    start = read_installation(db).tails_up_to
    ids = select(User.id).where(User.id > start).limit(1)
    last = db.scalar(ids.order_by(User.id.desc()).offset(NEWEST))
    if last is None:
        return False
    end = min(last, db.scalar(ids.order_by(User.id).offset(_BATCH)) or last)
    tail = func.substr(User.phone, func.length(User.phone) - (DIGITS - 1))
    is_there = exists().where(PhoneTail.tail == tail, PhoneTail.user_id == User.id)
    batch = select(tail, User.id).where(User.id > start, User.id <= end, ~is_there)
    with db.transaction() as tx:
        claim = update(Installation).filter_by(tails_up_to=start).values(tails_up_to=end)
        if tx.execute(claim).rowcount:  # it is 0 if another worker took this batch
            tx.execute(insert(PhoneTail).from_select(["tail", "user_id"], batch))
    return bool(end < last)


def add(tx: Transaction, user_id: int, phone: str) -> None:
    insert_if_missing(tx, PhoneTail, tail=phone[-DIGITS:], user_id=user_id)


def remove(tx: Transaction, user_id: int, phone: str) -> None:
    own = PhoneTail.tail == phone[-DIGITS:], PhoneTail.user_id == user_id
    tx.execute(delete(PhoneTail).where(*own))
