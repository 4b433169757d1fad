"""What changing the password, the phone or a factor, and deleting the account, share.

Each commits, and then ends the user's other sessions. If Redis fails between the two, the replay
ends them. The user may also repeat the request, but its proof is used up by then, so
`revoke_pending_for` records which session may do that without one.
"""

import time
from collections.abc import Callable

from hmdp.abuse.fixed_codes import refuse_test_admin, refuse_test_phone
from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.queries import Account
from hmdp.core.db import Transaction
from hmdp.core.errors import EndReason, InvalidRequest
from hmdp.core.services import Services
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.revocation.revoke import record_revoke_all, revoke_all
from hmdp.sessions.types import SessionUser

_RETRIED_WITHIN = 600  # seconds


class Resetters(list[Callable[[Transaction, int], None]]):
    """Each deletes an add-on's credential for a user's id, when an admin resets their factors."""


def own_account(services: Services, user: SessionUser, *, only_removes: bool = False) -> Account:
    """Return the user's account for a change of credentials, or refuse a test phone's."""
    account = accounts.existing(services.db, user.id)
    refuse_test_admin(services, account, account.phone)
    if not only_removes:
        refuse_test_phone(services, account.phone)
    return account


def begin(tx: Transaction, account: Account, user: SessionUser, reason: EndReason) -> None:
    """Record the change, and that the user's other sessions end. A deletion ends this one too."""
    record_own_change(tx, account, pending_for=user.session_id)
    record_revoke_all(tx, account.id, reason, keep=None if reason is EndReason.DELETED else user)


def record_own_change(tx: Transaction, account: Account, *, pending_for: str | None = None) -> None:
    """Record a user's change of credentials, so that logins in progress fail."""
    if account.banned:
        raise InvalidRequest("changed_meanwhile")
    account_state.record_credential_change(tx, account, revoke_pending_for=pending_for)


def is_revoke_pending(account: Account, user: SessionUser) -> bool:
    return account.revoke_pending_for == user.session_id


def has_just_changed(
    services: Services, account: Account, user: SessionUser, reason: EndReason
) -> bool:
    """Return whether this session has just made such a change, whose answer may have been lost."""
    own_id = user.session_id
    return time.time() - account.revoked_all_at <= _RETRIED_WITHIN and any(
        (each.cutoff, each.kept_id, each.reason) == (account.revoked_all_at, own_id, reason)
        for each in revocations.that_may_cover(services.db, user.id, own_id)
    )


def revoke_others(services: Services, user: SessionUser, reason: EndReason) -> None:
    revoke_all(services, user.id, reason, keep=user)
    with services.db.transaction() as tx:
        account_state.change(tx, user.id, revoke_pending_for=None)
