"""Put a session into its user's index, and end it if it missed a sweep while it was outside."""

from hmdp.db import standing
from hmdp.db.engine import Record
from hmdp.errors import EndReason
from hmdp.flows.services import Services
from hmdp.store.session_types import Session


def restore_index_entry(services: Services, session: Session) -> None:
    user_id, ref = session.user_id, session.ref
    if session.deadline:
        # Index first, then ask the database: a sweep either finds the session or shows up there.
        services.sessions.index(user_id, ref, session.login_at * 1000, session.deadline)
        end_if_swept(services, standing.of(services.db, user_id), ref, login_at=session.login_at)
    elif services.sessions.adopter:
        services.sessions.adopter(user_id, ref, in_use=False)


def end_if_swept(services: Services, row: Record | None, ref: str, *, login_at: float) -> bool:
    """`row` is the user's standing, read after the session was indexed."""
    if row and (row.banned or row.deleted or (row.swept_at or 0) >= login_at):
        reason = EndReason.BANNED if row.banned else EndReason(row.sweep_reason)
        services.sessions.end(row.user_id, ref, reason)
        return True
    return False
