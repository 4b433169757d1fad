"""A user's own sessions: the caps, and ending one or all the others."""

from math import inf

from hmdp.common.visitor import Visitor
from hmdp.db import standing
from hmdp.errors import EndReason, NotFound
from hmdp.flows.services import Services
from hmdp.store.session_types import SessionUser


def replace_oldest(services: Services, user_id: int) -> None:
    """Apply the caps. Racing logins agree on the order, so they all keep the same sessions."""
    cap = services.settings.max_sessions or inf
    client_cap = services.settings.max_sessions_per_client or inf
    kept_clients: list[str] = []
    for session in services.sessions.of_user(user_id):
        if len(kept_clients) < cap and kept_clients.count(session.client) < client_cap:
            kept_clients.append(session.client)
        else:
            services.sessions.end(user_id, session.ref, EndReason.REPLACED)


def end_one(services: Services, user: SessionUser, session_id: str, visitor: Visitor) -> None:
    session = next((s for s in services.sessions.of_user(user.id) if s.id == session_id), None)
    if session is None:
        raise NotFound("no_such_session")
    reason = EndReason.UNTOLD if session.ref == user.ref else EndReason.KICKED
    services.sessions.end(user.id, session.ref, reason)
    with services.db.transaction() as tx:
        services.audit.add(tx, "end_session", user.id, visitor, session.device)


def end_others(services: Services, user: SessionUser, visitor: Visitor) -> None:
    with services.db.transaction() as tx:
        standing.note_sweep(tx, user.id, EndReason.KICKED)
        services.audit.add(tx, "end_other_sessions", user.id, visitor)
    services.sessions.end_all(user.id, EndReason.KICKED, keep=user.ref)
