"""A user's own sessions: the caps, and ending one or all the others."""

import time
from math import inf
from typing import Any

from hmdp.common.visitor import Visitor
from hmdp.errors import NotFound
from hmdp.flows import accounts, audit
from hmdp.flows.services import Services
from hmdp.store.sessions import SessionUser


def sweep_mark(reason: str) -> dict[str, Any]:
    """Commit this before a sweep. It ends the Java sessions that the sweep cannot see."""
    return {"swept_at": int(time.time()), "sweep_reason": reason}


def replace_oldest(services: Services, user_id: int) -> None:
    """Apply the caps. Racing logins agree on the order, so they all keep the same sessions."""
    cap = services.settings.max_sessions or inf
    client_cap = services.settings.max_sessions_per_client or inf
    kept_clients: list[str] = []
    for session in services.sessions.of_user(user_id):
        if len(kept_clients) < cap and kept_clients.count(session.client) < client_cap:
            kept_clients.append(session.client)
        else:
            services.sessions.end(user_id, session.ref, "replaced")


def end_one(services: Services, user: SessionUser, session_id: str, visitor: Visitor) -> None:
    session = next((s for s in services.sessions.of_user(user.id) if s.id == session_id), None)
    if session is None:
        raise NotFound("no_such_session")
    services.sessions.end(user.id, session.ref, "" if session.ref == user.ref else "kicked")
    audit.record(services, "end_session", user.id, visitor, session.device)


def end_others(services: Services, user: SessionUser, visitor: Visitor) -> None:
    accounts.mark(user.id, **sweep_mark("kicked"))
    audit.record(services, "end_other_sessions", user.id, visitor)
    services.sessions.end_all(user.id, "kicked", keep=user.ref)
