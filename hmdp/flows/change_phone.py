"""Move the account to another phone."""

from hmdp import signals
from hmdp.common.visitor import Visitor
from hmdp.db import accounts
from hmdp.errors import Conflict, EndReason, InvalidRequest, PhoneTaken
from hmdp.flows.credential_change import (
    begin_change,
    has_just_changed,
    is_owed_a_sweep,
    sweep_others,
)
from hmdp.flows.proof import Proofs, proving, using_code
from hmdp.flows.roles import refuse_test_admin
from hmdp.flows.services import Services
from hmdp.phone import mask
from hmdp.store.session_types import SessionUser


def change_phone(
    services: Services,
    user: SessionUser,
    visitor: Visitor,
    *,
    new_phone: str,
    new_code: str,
    proofs: Proofs,
    retry: bool,
) -> None:
    account = accounts.existing(services.db, user.id)
    for phone in (account.phone, new_phone):
        refuse_test_admin(services, account, phone)
    if new_phone == account.phone:
        if is_owed_a_sweep(account, user):
            return sweep_others(services, user, EndReason.PHONE_CHANGED)
        if retry and has_just_changed(services, account, user, EndReason.PHONE_CHANGED):
            return None
        raise InvalidRequest("same_phone", field="newPhone")

    with (
        proving(services, account, proofs, visitor),
        using_code(services, new_phone, new_code, visitor, field="newCode"),
    ):
        signals.before_phone_change.ask(services.app, user=account.record, phone=new_phone)
        try:
            with services.db.transaction() as tx:
                begin_change(tx, account, user, EndReason.PHONE_CHANGED)
                accounts.set_phone(tx, account, new_phone)
                detail = f"{mask(account.phone)} → {mask(new_phone)}"
                services.audit.add(tx, "change_phone", user.id, visitor, detail)
        except Conflict:
            if accounts.by_phone(services.db, new_phone):
                raise PhoneTaken(field="newPhone") from None
            raise
    try:
        services.codes.discard(account.phone)
        services.deliveries.forget(account.phone)  # a later deletion would not find them
        sweep_others(services, user, EndReason.PHONE_CHANGED)
    finally:  # the change is committed, whatever Redis does
        moved = account._replace(phone=new_phone).record
        signals.phone_changed.tell(services.app, user=moved, old_phone=account.phone)
