"""Catch a session that an ending has missed, because it was not in its user's index."""

from hmdp.accounts import standing
from hmdp.accounts.activity import ActivityLog
from hmdp.core.errors import EndReason, NotLoggedIn
from hmdp.core.services import Services
from hmdp.sessions import devices
from hmdp.sessions.revocation import queries as endings
from hmdp.sessions.revocation.log import EndingLog
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import Session, SessionUser, public_id


def confirm(services: Services, user: SessionUser, *, is_activity: bool = True) -> None:
    """Usually this asks nobody. Raises NotLoggedIn, or a Failure when it cannot tell."""
    sessions, log = services[Sessions], services[EndingLog]
    if log.concerns(user.id) and (
        ending := log.recent_one_for(user.id, public_id(user.ref), user.sweep_seen)
    ):
        sessions.end(user.id, [user.ref], ending.reason)
        raise NotLoggedIn(ending.reason)
    if not user.is_due:  # twice a minute
        return
    [is_indexed] = sessions.index.holds([(user.id, user.ref)])
    if not is_indexed or log.replay_is_far_behind:
        with services.database_check():
            reason = _ask_the_database(services, user, is_indexed=is_indexed)
        if reason is not None:
            raise NotLoggedIn(reason)
    if is_activity:  # only now, so that a confirmation which failed stays due
        notes = sessions.activity_note(user.ref), sessions.expiry_note(user.ref)
        services[Stats].mark_online(user.id, *notes)
        services[ActivityLog].note(user.id)


def _ask_the_database(
    services: Services, user: SessionUser, *, is_indexed: bool
) -> EndReason | None:
    if not is_indexed:
        [session] = services[Sessions].read([user.ref])
        return restore_index_entry(services, session) if session else EndReason.UNTOLD
    session_id = public_id(user.ref)
    for ending in endings.that_may_cover(services.db, user.id, session_id):
        if ending.covers(session_id, user.sweep_seen):
            services[Sessions].end(user.id, [user.ref], ending.reason)
            return ending.reason
    return None


def restore_index_entry(services: Services, session: Session) -> EndReason | None:
    """Returns why the session had to be ended instead."""
    user_id, ref = session.user_id, session.ref
    # Before, so that a failure leaves it outside. After, so that a sweep finds it or shows here.
    if (reason := end_if_missed(services, user_id, ref, session.sweep_seen)) is None:
        services[Sessions].index.add(user_id, ref, session.login_at * 1000, session.deadline)
        reason = end_if_missed(services, user_id, ref, session.sweep_seen)
    if reason is None and ref in devices.replace_oldest(services, user_id):
        return EndReason.REPLACED
    return reason


def end_if_missed(services: Services, user_id: int, ref: str, sweep_seen: int) -> EndReason | None:
    reason = _missed_ending(services, user_id, public_id(ref), sweep_seen)
    if reason is not None:
        services[Sessions].end(user_id, [ref], reason)
    return reason


def _missed_ending(
    services: Services, user_id: int, session_id: str, sweep_seen: int
) -> EndReason | None:
    row = standing.of(services.db, user_id)
    if row and (row.banned or row.deleted):
        return EndReason.BANNED if row.banned else EndReason.DELETED
    recorded = endings.that_may_cover(services.db, user_id, session_id)
    for ending in recorded:
        if ending.covers(session_id, sweep_seen):
            return ending.reason
    # A sweep by an earlier release has left nothing but its time.
    if row and row.swept_at and row.swept_at not in {ending.cutoff for ending in recorded}:
        return EndReason(row.sweep_reason) if sweep_seen < row.swept_at else None
    return None
