"""End sessions, so that they stay ended. A sweep's row is written with its cause."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from hmdp.accounts import audit, standing
from hmdp.core.errors import EndReason, Unavailable
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.sessions.revocation.log import EndingLog
from hmdp.sessions.revocation.queries import Ending
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser, public_id


class SweepListeners(list[Callable[[Sequence[tuple[int, int]]], None]]):
    """Each is given the user's id and the time of every sweep that is applied or replayed."""

    def tell(self, sweeps: Sequence[tuple[int, int]]) -> None:
        for listener in self:
            listener(sweeps)


def log_out(services: Services, user: SessionUser, visitor: Visitor) -> None:
    entry = audit.new_entry("logout", user.id, visitor, visitor.device)
    end_sessions(services, user.id, [user.ref], entry=entry)


def end_sessions(
    services: Services,
    user_id: int,
    refs: Sequence[str],
    reason: EndReason = EndReason.UNTOLD,
    *,
    entry: audit.NewEntry | None = None,
) -> None:
    """Works while the database is down. The audit `entry` then waits for it too."""
    if not refs:
        return
    entries = []
    try:
        if services[Sessions].end(user_id, refs, reason) and entry:
            entries.append(entry)
    finally:  # after a failure the hash may be gone too, and then no retry would record it
        services[EndingLog].record(
            [Ending(user_id, reason, public_id(ref)) for ref in refs], entries
        )
    if reason is not EndReason.REPLACED:
        note_departures(services, [user_id])


def sweep(services: Services, user_id: int, reason: EndReason, *, keep: str | None = None) -> int:
    """After `endings.note_sweep` is committed. The user's devices stop being known too."""
    ended = services[Sessions].end_all(user_id, reason, keep=keep)
    if row := standing.of(services.db, user_id):
        services[SweepListeners].tell([(user_id, row.swept_at)])
    if keep is None:
        note_departures(services, [user_id])
    return ended


def note_departures(services: Services, user_ids: Collection[int]) -> None:
    """These users stop counting as online, unless they are active in another session."""
    with suppress(Unavailable):
        services[Stats].mark_offline(services[Sessions].last_seen(user_ids))
