"""Delete an account: one's own with a proof, or anybody's as an admin."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hmdp import signals
from hmdp.abuse.fixed_codes import refuse_test_admin
from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.events import Event, Events
from hmdp.accounts.profile_cache import ProfileCache
from hmdp.accounts.queries import Account
from hmdp.core.db import Transaction
from hmdp.core.errors import AccountInUse, Conflict, EndReason
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.codes.store import Codes
from hmdp.login.rules.proofs import Proofs, proving_a_change
from hmdp.me import credential_change as change
from hmdp.sessions.revocation.revoke import record_offline
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser
from hmdp.sms.store import Deliveries


class Erasers(list[Callable[[Transaction, int], None]]):
    """Each deletes an add-on's rows for a user's id, when that account is deleted."""


def delete_account(
    services: Services, user: SessionUser, visitor: Visitor, **proofs: Proofs
) -> None:
    account = accounts.by_id(services.db, user.id)
    if account is None:  # a retry after Redis failed, before the replay has caught up
        return _clear_from_redis(services, user)

    refuse_test_admin(services, account, account.phone)
    with (
        proving_a_change(services, account, visitor, **proofs),
        deleting(services, account, visitor) as tx,
    ):
        change.begin(tx, account, user, EndReason.DELETED)
    with after_deleting(services, account):
        _clear_from_redis(services, user)


@contextmanager
def deleting(services: Services, account: Account, visitor: Visitor) -> Iterator[Transaction]:
    """Commit the deletion with the block's writes. The block must record a revoke-all."""
    signals.before_delete.ask(services.app, user=account.record)
    try:
        with services.db.transaction() as tx:
            yield tx
            phones = "former_phone", "previous_phone"
            cleared = dict.fromkeys(["roles", "factors", "long_password", *phones])
            account_state.change(tx, account.id, deleted=True, is_admin=False, **cleared)
            accounts.remove(tx, account)
            for erase in services[Erasers]:
                erase(tx, account.id)
            services[AuditTrail].add(tx, "delete_account", account.id, visitor)
            services[Events].record(tx, Event.DELETED, account.id)
    except Conflict:  # another table's foreign key
        raise AccountInUse from None


@contextmanager
def after_deleting(services: Services, account: Account) -> Iterator[None]:
    """Clear the phone's keys before the block, and send `deleted` after it."""
    try:
        services[Codes].discard(account.phone)
        services[Deliveries].forget(account.phone)
        yield
    finally:  # the deletion is committed, whatever Redis does
        signals.deleted.tell(services.app, user=account.record)


def _clear_from_redis(services: Services, user: SessionUser) -> None:
    services[ProfileCache].forget(user.id)
    change.revoke_others(services, user, EndReason.DELETED)
    # End this session last, so that it can retry if a step above fails.
    services[Sessions].end(user.id, [user.session_key], EndReason.DELETED)
    record_offline(services, [user.id])
