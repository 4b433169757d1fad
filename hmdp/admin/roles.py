"""Give a user a role, or take one away."""

from hmdp import signals
from hmdp.abuse.fixed_codes import FixedCodes, record_of
from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.events import Event, Events
from hmdp.accounts.models import AccountState
from hmdp.accounts.queries import Account
from hmdp.accounts.roles import ADMIN, PRIVILEGED, as_text, check_roles
from hmdp.admin.moderation import refuse_the_last_admin
from hmdp.core.db import Transaction
from hmdp.core.errors import EndReason, Forbidden
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.sessions.refresh import record_refresh, refresh_sessions
from hmdp.sessions.revocation.revoke import record_revoke_all, revoke_all


def grant(services: Services, user_id: int, admin: Visitor, *, role: str) -> None:
    """Give the role. `admin` and `support` work from the next login, and any other at once."""
    _check(services, user_id, admin, role)
    with services.db.transaction() as tx:
        account = account_state.lock(tx, user_id)
        if role in PRIVILEGED and services[FixedCodes].lists(account.phone):
            raise Forbidden("test_phone_admin")
        if role in account.roles:
            return
        check_roles(account.roles | {role})
        changed = _save(tx, services, account, admin, role)
        if role not in PRIVILEGED:
            record_refresh(tx, user_id)
    try:
        if role not in PRIVILEGED:
            refresh_sessions(services, user_id)
    finally:  # the change is committed, whatever Redis does
        signals.roles_changed.tell(services.app, user=record_of(services, changed))


def revoke(
    services: Services,
    user_id: int,
    admin: Visitor,
    *,
    role: str,
    even_the_last_admin: bool = False,
) -> None:
    """Take the role away. For any role but `admin`, this ends the user's sessions."""
    _check(services, user_id, admin, role)
    with services.db.transaction() as tx:
        if role == ADMIN and not even_the_last_admin:
            refuse_the_last_admin(tx, services, user_id)
        account = account_state.lock(tx, user_id)
        if role not in account.roles:
            return
        if role == ADMIN:
            account_state.change(tx, user_id, demotions=AccountState.demotions + 1)
            record_refresh(tx, user_id)  # for the add-ons that follow the revocations
        else:  # a login in progress must fail, since it has read the role
            account_state.record_credential_change(tx, account)
            record_revoke_all(tx, user_id, EndReason.KICKED)
        changed = _save(tx, services, account, admin, role)
    try:
        if role != ADMIN:
            revoke_all(services, user_id, EndReason.KICKED)
    finally:
        signals.roles_changed.tell(services.app, user=record_of(services, changed))


def _check(services: Services, user_id: int, admin: Visitor, role: str) -> None:
    check_roles({role})
    if role in PRIVILEGED and admin.key_name:
        raise Forbidden("key_cannot_promote")
    accounts.existing(services.db, user_id)


def _save(
    tx: Transaction, services: Services, account: Account, admin: Visitor, role: str
) -> Account:
    """Add the role if the account lacks it, or else remove it. Return the changed account."""
    roles = account.roles ^ {role}
    is_admin, others = ADMIN in roles, as_text(roles - {ADMIN})
    account_state.change(tx, account.id, is_admin=is_admin, roles=others)
    if role == ADMIN:
        services[AuditTrail].add(tx, "promote" if is_admin else "demote", account.id, admin)
    else:
        action = "grant_role" if role in roles else "revoke_role"
        services[AuditTrail].add(tx, action, account.id, admin, role)
    services[Events].record(tx, Event.ROLES_CHANGED, account.id)
    return account._replace(is_admin=is_admin, role_names=others)
