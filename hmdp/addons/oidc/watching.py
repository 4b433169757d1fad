"""Notice when a session that a client relies on has ended, or has lost the client's role."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, false, func, select, update

from hmdp.addons.oidc import clients
from hmdp.addons.oidc.grants import SOONEST_LOOK, subject_of
from hmdp.addons.oidc.models import Grant, Watch
from hmdp.core.db import Database, Record, Transaction
from hmdp.core.services import Services
from hmdp.sessions.revocation.progress import Follower
from hmdp.sessions.revocation.queries import HIGHEST_ID, Revocation
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import Session, public_id

_BATCH = 200
_LATEST_LOOK = 600
_LIVE = select(Watch).where(Watch.has_ended == false())
_NEXT_DUE = _LIVE.with_only_columns(func.min(Watch.due_at))


class Watcher:
    """Follows the table of revocations, and polls Redis for other ends, such as timeouts."""

    def __init__(self, db: Database) -> None:
        self._revocations = Follower(db, _LATEST_LOOK)

    def __call__(self, services: Services) -> bool:
        for news in self._revocations.news(services.poll.latest(HIGHEST_ID)):
            _follow(services, news)
        now, next_due = int(time.time()), services.poll.latest(_NEXT_DUE)
        if next_due is None or next_due > now:
            return False
        due = services.db.read(_LIVE.where(Watch.due_at <= now).limit(_BATCH))
        _look_at(services, due)
        return len(due) == _BATCH


def _follow(services: Services, page: list[Revocation]) -> None:
    by_user = defaultdict(list)
    for revocation in page:
        by_user[revocation.user_id].append(revocation)
    watches = services.db.read(_LIVE.where(Watch.user_id.in_(by_user)))
    ended = [
        watch
        for watch in watches
        if any(r.covers(watch.session_id, watch.revoke_all_seen) for r in by_user[watch.user_id])
    ]
    if ended:
        with services.db.transaction() as tx:
            for session_id in _ids_of(ended):
                _change(tx, session_id, has_ended=True, due_at=0)
    changed = {revocation.user_id for revocation in page if revocation.is_refresh}
    _end_if_not_admitted(services, [watch for watch in watches if watch.user_id in changed])


def _end_if_not_admitted(services: Services, watches: Sequence[Record]) -> None:
    """End the logins to clients that require a role which the session has lost."""
    by_id = {each: clients.find(services, each) for each in {w.client_id for w in watches}}
    for watch in watches:
        if (client := by_id[watch.client_id]) and client.required_roles:
            subject = subject_of(services, watch.user_id, watch.session_id, renew=False)
            if subject and not subject.may_use(services, client):
                with services.db.transaction() as tx:
                    own = {"user_id": watch.user_id, "session_id": watch.session_id}
                    tx.execute(
                        update(Grant).filter_by(**own, client_id=client.id).values(revoked=True)
                    )
                    only_this = Watch.client_id == client.id
                    _change(tx, watch.session_id, only_this, has_ended=True, due_at=0)


def _look_at(services: Services, due: Sequence[Record]) -> None:
    wanted, sessions = _ids_of(due), services[Sessions]
    indexed = sessions.index.keys_of_each({watch.user_id for watch in due})
    keys = [key for own in indexed for key in own if public_id(key) in wanted]
    live = {each.id: each for each in sessions.read(keys) if each and each.deadline > time.time()}
    _end_if_not_admitted(services, [watch for watch in due if watch.session_id in live])
    with services.db.transaction() as tx:
        for session_id in wanted:
            if session_id in live:
                # Only these were checked for roles, so the session's other watches stay due.
                seen = Watch.client_id.in_(w.client_id for w in due if w.session_id == session_id)
                _change(tx, session_id, seen, due_at=_next_look(live[session_id]))
            else:
                _change(tx, session_id, has_ended=True, due_at=0)


def _next_look(session: Session) -> int:
    now, could_time_out = int(time.time()), min(session.seen_at + session.idle, session.deadline)
    return max(now + SOONEST_LOOK, min(could_time_out, now + _LATEST_LOOK))


def _ids_of(watches: Iterable[Record]) -> list[str]:
    """Return the sessions' ids in sorted order, so that two workers cannot deadlock."""
    return sorted({watch.session_id for watch in watches})


def _change(tx: Transaction, session_id: str, *only: ColumnElement[bool], **values: int) -> None:
    still_live = Watch.session_id == session_id, Watch.has_ended.is_(False)
    tx.execute(update(Watch).where(*still_live, *only).values(values))
