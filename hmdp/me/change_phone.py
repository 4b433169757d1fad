"""Move an account to another phone: one's own with a proof, or anybody's as an admin."""

from collections.abc import Iterator
from contextlib import contextmanager

from hmdp import signals
from hmdp.abuse.fixed_codes import refuse_test_phone
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.events import Event, Events
from hmdp.accounts.queries import Account
from hmdp.core.db import Transaction
from hmdp.core.errors import Conflict, EndReason, InvalidRequest, PhoneTaken
from hmdp.core.phone import mask
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.codes.store import Codes
from hmdp.login.rules.proofs import Proofs, proving_a_change, record_code, using_code
from hmdp.me import credential_change as change
from hmdp.sessions.types import SessionUser
from hmdp.sms.store import Deliveries


def change_phone(
    services: Services,
    user: SessionUser,
    visitor: Visitor,
    *,
    new_phone: str,
    new_code: str,
    retry: bool,
    **proofs: Proofs,
) -> None:
    account = change.own_account(services, user)
    refuse_test_phone(services, new_phone)
    if new_phone == account.phone:
        if change.is_revoke_pending(account, user):
            return change.revoke_others(services, user, EndReason.PHONE_CHANGED)
        if retry and change.has_just_changed(services, account, user, EndReason.PHONE_CHANGED):
            return None
        raise InvalidRequest("same_phone", field="newPhone")

    with (
        # The new code is first, as it can be put back if the proof fails. A TOTP code cannot.
        using_code(services, new_phone, new_code, visitor, field="newCode"),
        proving_a_change(services, account, visitor, **proofs),
        moving(services, account, new_phone, visitor, "change_phone") as tx,
    ):
        change.begin(tx, account, user, EndReason.PHONE_CHANGED)
        record_code(tx, services, account.id, new_phone)
    with leaving_the_phone(services, account, new_phone):
        change.revoke_others(services, user, EndReason.PHONE_CHANGED)


@contextmanager
def moving(
    services: Services, account: Account, new_phone: str, visitor: Visitor, action: str
) -> Iterator[Transaction]:
    """Commit the new phone with the block's writes. The block must lock the account state."""
    signals.before_phone_change.ask(services.app, user=account.record, phone=new_phone)
    try:
        with services.db.transaction() as tx:
            yield tx
            accounts.set_phone(tx, account, new_phone)
            detail = f"{mask(account.phone)} → {mask(new_phone)}"
            services[AuditTrail].add(tx, action, account.id, visitor, detail)
            services[Events].record(tx, Event.PHONE_CHANGED, account.id)
    except Conflict:
        if accounts.by_phone(services.db, new_phone):
            raise PhoneTaken(field="newPhone") from None
        raise


@contextmanager
def leaving_the_phone(services: Services, account: Account, new_phone: str) -> Iterator[None]:
    """Clear the old phone's keys before the block, and send `phone_changed` after it."""
    try:
        services[Codes].discard(account.phone)
        services[Deliveries].forget(account.phone)  # a later deletion would not find them
        yield
    finally:  # the change is committed, whatever Redis does
        moved = account._replace(phone=new_phone).record
        signals.phone_changed.tell(services.app, user=moved, old_phone=account.phone)
