"""A user's own sessions: the caps, and ending one or all the others."""

from collections import Counter
from math import inf

from hmdp.accounts import standing
from hmdp.accounts.audit import AuditTrail
from hmdp.core.errors import EndReason, NotFound
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.sessions.revocation.revoke import end_sessions, sweep
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser, public_id


def replace_oldest(services: Services, user_id: int) -> list[str]:
    """Apply the caps, and return the refs that had to go.

    Racing logins agree on the order, so they all keep the same sessions.
    """
    sessions, settings = services[Sessions], services.settings
    cap, client_cap = settings.max_sessions or inf, settings.max_sessions_per_client or inf
    count = sessions.index.count(user_id)
    if count <= min(cap, client_cap):
        if count > 1:  # a few are enough to keep expired ones from piling up
            sessions.live_among(user_id, sessions.index.sample(user_id, count))
        return []
    kept, replaced = Counter[str](), []
    for session in sessions.of_user(user_id):
        if kept.total() < cap and kept[session.client] < client_cap:
            kept[session.client] += 1
        else:
            replaced.append(session.ref)
    end_sessions(services, user_id, replaced, EndReason.REPLACED)
    return replaced


def end_one(services: Services, user: SessionUser, session_id: str, visitor: Visitor) -> None:
    session = next((s for s in services[Sessions].of_user(user.id) if s.id == session_id), None)
    if session is None:
        raise NotFound("no_such_session")
    reason = EndReason.UNTOLD if session.ref == user.ref else EndReason.KICKED
    end_sessions(services, user.id, [session.ref], reason)
    with services.db.transaction() as tx:
        services[AuditTrail].add(
            tx, "end_session", user.id, visitor, session.device, ended_address=session.address
        )


def end_others(services: Services, user: SessionUser, visitor: Visitor) -> None:
    with services.db.transaction() as tx:
        standing.note_sweep(tx, user.id, EndReason.KICKED, kept_id=public_id(user.ref))
        services[AuditTrail].add(tx, "end_other_sessions", user.id, visitor)
    sweep(services, user.id, EndReason.KICKED, keep=user.ref)
