"""End sessions in Redis, and record that in the database, so that they stay ended."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from sqlalchemy import select

from hmdp.accounts import account_state, audit
from hmdp.accounts.models import AccountState
from hmdp.core.db import Transaction, insert_if_missing
from hmdp.core.errors import EndReason, Unavailable
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.revocation.log import RevocationLog
from hmdp.sessions.revocation.queries import Revocation
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser, public_id


class RevokeAllListeners(list[Callable[[Sequence[tuple[int, int]]], None]]):
    """Each is given (user's id, `revoked_all_at`) for the revoke-alls that are applied."""

    def tell(self, cutoffs: Sequence[tuple[int, int]]) -> None:
        for listener in self:
            listener(cutoffs)


def log_out(services: Services, user: SessionUser, visitor: Visitor) -> None:
    entry = audit.new_entry("logout", user.id, visitor, visitor.device)
    end_sessions(services, user.id, [user.session_key], entry=entry)


def end_sessions(
    services: Services,
    user_id: int,
    session_keys: Sequence[str],
    reason: EndReason = EndReason.NONE,
    *,
    entry: audit.NewEntry | None = None,
) -> None:
    """End and record those sessions. If the database is down, the record is saved later."""
    if not session_keys:
        return
    entries = []
    try:
        if services[Sessions].end(user_id, session_keys, reason) and entry:
            entries.append(entry)
    finally:  # record it after a failure too, since the hash may be gone
        ended = [Revocation(user_id, reason, public_id(key)) for key in session_keys]
        services[RevocationLog].record(ended, entries)
    if reason is not EndReason.REPLACED:
        record_offline(services, [user_id])


def record_revoke_all(
    tx: Transaction, user_id: int, reason: EndReason, *, keep: SessionUser | None = None
) -> None:
    """Record that all of a user's sessions end. Commit this, and then call `revoke_all`.

    The record also ends the sessions that `revoke_all` misses, or that Redis brings back.
    """
    insert_if_missing(tx, AccountState, user_id=user_id)
    last = select(AccountState.revoked_all_at).filter_by(user_id=user_id).with_for_update()
    cutoff = max(int(time.time()), (tx.scalar(last) or 0) + 1)
    account_state.change(tx, user_id, revoked_all_at=cutoff, revoke_all_reason=reason.value)
    kept_id = keep.session_id if keep else None
    revocations.add(tx, [Revocation(user_id, reason, cutoff=cutoff, kept_id=kept_id)])


def revoke_all(
    services: Services, user_id: int, reason: EndReason, *, keep: SessionUser | None = None
) -> int:
    """End a user's sessions in Redis, forget their known devices, and return how many ended."""
    ended = services[Sessions].end_all(user_id, reason, keep=keep.session_key if keep else None)
    if row := account_state.of(services.db, user_id):
        services[RevokeAllListeners].tell([(user_id, row.revoked_all_at)])
    if keep is None:
        record_offline(services, [user_id])
    return ended


def record_offline(services: Services, user_ids: Collection[int]) -> None:
    """Stop counting these users as online, unless they are active in another session."""
    with suppress(Unavailable):
        services[Stats].mark_offline(services[Sessions].last_seen(user_ids))
