"""Notice when a session that a client relies on has ended."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import false, select, update

from hmdp.addons.oidc.grants import SOONEST_LOOK
from hmdp.addons.oidc.models import Watch
from hmdp.core.db import Record, Transaction
from hmdp.core.services import Services
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.revocation.queries import Revocation
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import Session, public_id

_BATCH = 200
_LATEST_LOOK = 600
_OVERLAP = 10  # seconds. Revocations can commit out of order, and clocks differ
_LIVE = select(Watch).where(Watch.has_ended == false())


class Watcher:
    """Follows the table of revocations, and polls Redis for other ends, such as timeouts."""

    def __init__(self) -> None:
        self._read_until = time.time() - _LATEST_LOOK

    def __call__(self, services: Services) -> bool:
        now = int(time.time())
        next_due = services.db.read(_LIVE.order_by(Watch.due_at).limit(1))
        if next_due:
            for page in _revocations_since(services, self._read_until - _OVERLAP):
                _follow(services, page)
        self._read_until = now
        if not next_due or next_due[0].due_at > now:
            return False
        due = services.db.read(_LIVE.where(Watch.due_at <= now).limit(_BATCH))
        _look_at(services, due)
        return len(due) == _BATCH


def _revocations_since(services: Services, moment: float) -> Iterator[list[Revocation]]:
    if first := revocations.first_id_since(services.db, moment):
        last = first - 1
        while page := revocations.after(services.db, last, _BATCH):
            yield page
            last = page[-1].id


def _follow(services: Services, page: list[Revocation]) -> None:
    by_user = defaultdict(list)
    for revocation in page:
        by_user[revocation.user_id].append(revocation)
    ended = [
        watch
        for watch in services.db.read(_LIVE.where(Watch.user_id.in_(by_user)))
        if any(r.covers(watch.session_id, watch.revoke_all_seen) for r in by_user[watch.user_id])
    ]
    if ended:
        with services.db.transaction() as tx:
            for session_id in _ids_of(ended):
                _change(tx, session_id, has_ended=True, due_at=0)


def _look_at(services: Services, due: Sequence[Record]) -> None:
    wanted, sessions = _ids_of(due), services[Sessions]
    indexed = sessions.index.keys_of_each({watch.user_id for watch in due})
    keys = [key for own in indexed for key in own if public_id(key) in wanted]
    live = {each.id: each for each in sessions.read(keys) if each and each.deadline > time.time()}
    with services.db.transaction() as tx:
        for session_id in wanted:
            if session_id in live:
                _change(tx, session_id, due_at=_next_look(live[session_id]))
            else:
                _change(tx, session_id, has_ended=True, due_at=0)


def _next_look(session: Session) -> int:
    now, could_time_out = int(time.time()), min(session.seen_at + session.idle, session.deadline)
    return max(now + SOONEST_LOOK, min(could_time_out, now + _LATEST_LOOK))


def _ids_of(watches: Iterable[Record]) -> list[str]:
    """Return the sessions' ids in sorted order, so that two workers cannot deadlock."""
    return sorted({watch.session_id for watch in watches})


def _change(tx: Transaction, session_id: str, **values: int) -> None:
    still_live = Watch.session_id == session_id, Watch.has_ended.is_(False)
    tx.execute(update(Watch).where(*still_live).values(values))
