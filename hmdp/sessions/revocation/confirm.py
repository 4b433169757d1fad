"""Catch a revoked session that is still in Redis, as after a failover or an eviction."""

from hmdp.accounts import account_state
from hmdp.accounts.activity import ActivityLog
from hmdp.core.db import Database
from hmdp.core.errors import EndReason, NotLoggedIn
from hmdp.core.services import Services
from hmdp.sessions import devices
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.revocation.log import RevocationLog
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import Session, SessionUser, public_id


def refuse_if_revoked(services: Services, user: SessionUser, *, is_activity: bool = True) -> None:
    """Raise NotLoggedIn if the session was revoked. Most calls need no Redis or SQL."""
    sessions, log = services[Sessions], services[RevocationLog]
    if revocation := log.recent_one_for(user):
        sessions.end(user.id, [user.session_key], revocation.reason)
        raise NotLoggedIn(revocation.reason)
    if not user.is_due:  # twice a minute
        return
    [is_indexed] = sessions.index.holds([(user.id, user.session_key)])
    if not is_indexed or log.replay_is_far_behind:
        with services.database_check():
            reason = _ask_the_database(services, user, is_indexed=is_indexed)
        if reason is not None:
            raise NotLoggedIn(reason)
    if is_activity:  # do this last, so that a failed confirmation stays due
        calls = sessions.activity_call(user.session_key), sessions.expiry_call(user.session_key)
        services[Stats].mark_online(user.id, *calls)
        services[ActivityLog].record(user.id)


def _ask_the_database(
    services: Services, user: SessionUser, *, is_indexed: bool
) -> EndReason | None:
    if not is_indexed:
        [session] = services[Sessions].read([user.session_key])
        return restore_index_entry(services, session) if session else EndReason.NONE
    for revocation in revocations.that_may_cover(services.db, user.id, user.session_id):
        if revocation.covers(user.session_id, user.revoke_all_seen):
            services[Sessions].end(user.id, [user.session_key], revocation.reason)
            return revocation.reason
    return None


def restore_index_entry(services: Services, session: Session) -> EndReason | None:
    """Put a session back in its user's index. If it had to be ended instead, return why."""
    user_id, key, seen = session.user_id, session.key, session.revoke_all_seen
    # Check before adding, so that a failure leaves it out. Check again afterwards, because a
    # revoke-all in between would not have found it in the index.
    if (reason := end_if_missed(services, user_id, key, seen)) is not None:
        return reason
    size = services[Sessions].index.add(user_id, key, session.login_at * 1000, session.deadline)
    if (reason := end_if_missed(services, user_id, key, seen)) is not None:
        return reason
    return EndReason.REPLACED if key in devices.end_over_cap(services, user_id, size) else None


def end_if_missed(services: Services, user_id: int, key: str, seen: int) -> EndReason | None:
    """End a session if the database says that it was revoked, and return why.

    `seen` is the session's `revoke_all_seen`.
    """
    reason = _missed_revocation(services.db, user_id, public_id(key), seen)
    if reason is not None:
        services[Sessions].end(user_id, [key], reason)
    return reason


def _missed_revocation(db: Database, user_id: int, session_id: str, seen: int) -> EndReason | None:
    row = account_state.of(db, user_id)
    if row and (row.banned or row.deleted):
        return EndReason.BANNED if row.banned else EndReason.DELETED
    recorded = revocations.that_may_cover(db, user_id, session_id)
    for revocation in recorded:
        if revocation.covers(session_id, seen):
            return revocation.reason
    # Version 1.0 wrote no row for a revoke-all, only its time in the account state.
    if row and row.revoked_all_at and row.revoked_all_at not in {each.cutoff for each in recorded}:
        return EndReason(row.revoke_all_reason) if seen < row.revoked_all_at else None
    return None
