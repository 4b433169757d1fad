"""End sessions, so that they stay ended. A sweep's row is written with its cause."""

from collections.abc import Sequence

from hmdp.db import standing
from hmdp.db.endings import Ending
from hmdp.errors import EndReason
from hmdp.flows.services import Services
from hmdp.store.session_types import public_id


def end_sessions(
    services: Services, user_id: int, refs: Sequence[str], reason: EndReason = EndReason.UNTOLD
) -> None:
    """Works while the database is down."""
    if not refs:
        return
    try:
        services.sessions.end(user_id, refs, reason)
    finally:  # after a failure the hash may be gone too, and then no retry would record it
        services.endings.record([Ending(user_id, reason, public_id(ref)) for ref in refs])


def sweep(services: Services, user_id: int, reason: EndReason, *, keep: str | None = None) -> int:
    """After `standing.note_sweep` is committed. The user's devices stop being known too."""
    ended = services.sessions.end_all(user_id, reason, keep=keep)
    if row := standing.of(services.db, user_id):
        services.known_devices.note_each([(user_id, row.swept_at)])
    return ended
