"""What an admin does to users. If Redis fails after a commit, the replay ends the sessions."""

from hmdp import signals
from hmdp.abuse.fixed_codes import record_of, refuse_test_admin, with_effective_roles
from hmdp.abuse.limits import Limits
from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.events import Event, Events
from hmdp.accounts.models import AccountState
from hmdp.accounts.profile_cache import ProfileCache
from hmdp.accounts.queries import Account
from hmdp.accounts.roles import PRIVILEGED
from hmdp.admin.service_keys import keys_made_by
from hmdp.core.db import Transaction
from hmdp.core.errors import EndReason, Forbidden, InvalidRequest, NotFound, PhoneTaken
from hmdp.core.phone import is_placeholder
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.me.change_phone import leaving_the_phone, moving
from hmdp.me.delete_account import after_deleting, deleting
from hmdp.sessions.revocation.revoke import record_revoke_all, revoke_all


def read_phone(services: Services, user_id: int, service: Visitor) -> str:
    """Return a user's full phone, after committing an audit entry for the reading."""
    account = accounts.existing(services.db, user_id)
    if is_placeholder(account.phone):
        raise NotFound("has_no_phone")
    services[AuditTrail].record("read_phone", user_id, service)
    return account.phone


def kick(services: Services, user_id: int, admin: Visitor) -> int:
    accounts.existing(services.db, user_id)
    with services.db.transaction() as tx:
        record_revoke_all(tx, user_id, EndReason.KICKED)
        services[AuditTrail].add(tx, "kick", user_id, admin)
    return revoke_all(services, user_id, EndReason.KICKED)


def ban(
    services: Services, user_id: int, admin: Visitor, *, even_the_last_admin: bool = False
) -> int:
    account = accounts.existing(services.db, user_id)
    if account.is_privileged and admin.key_name and services.settings.strict_security:
        raise Forbidden("key_cannot_ban")
    with services.db.transaction() as tx:
        if account.is_admin and not even_the_last_admin:
            refuse_the_last_admin(tx, services, user_id)
        account = account_state.lock(tx, user_id)
        version = AccountState.credential_version + 1
        account_state.change(tx, user_id, banned=True, credential_version=version)
        record_revoke_all(tx, user_id, EndReason.BANNED)
        services[AuditTrail].add(tx, "ban", user_id, admin)
        if not account.banned:
            services[Events].record(tx, Event.BANNED, user_id)
    try:
        return revoke_all(services, user_id, EndReason.BANNED)
    finally:  # the ban is committed, whatever Redis does
        if not account.banned:
            user = record_of(services, account._replace(banned=True))
            signals.banned.tell(services.app, user=user)


def unban(services: Services, user_id: int, admin: Visitor) -> None:
    account = accounts.existing(services.db, user_id)
    if admin.key_name:  # a banned admin must not unban themselves with a key
        own_keys = [key.name for key in keys_made_by(services.db, user_id)]
        if account.is_privileged or admin.key_name in own_keys:
            raise Forbidden("key_cannot_unban")
    with services.db.transaction() as tx:
        account = account_state.lock(tx, user_id)
        account_state.change(tx, user_id, banned=False)
        services[AuditTrail].add(tx, "unban", user_id, admin)
        if account.banned:
            services[Events].record(tx, Event.UNBANNED, user_id)
    if account.banned:
        user = record_of(services, account._replace(banned=False))
        signals.unbanned.tell(services.app, user=user)


def delete(services: Services, user_id: int, admin: Visitor) -> int:
    """Delete an account without a proof, and return how many sessions ended."""
    account = accounts.existing(services.db, user_id)
    refuse_own_account(account, admin)
    if account.is_privileged and admin.key_name:
        raise Forbidden("key_cannot_delete")
    with deleting(services, account, admin) as tx:
        if account.is_admin:
            refuse_the_last_admin(tx, services, user_id)
        latest = account_state.lock(tx, user_id)
        if latest.phone != account.phone or PRIVILEGED & (latest.roles - account.roles):
            raise InvalidRequest("changed_meanwhile")
        account_state.record_credential_change(tx, latest)
        record_revoke_all(tx, user_id, EndReason.DELETED)
    with after_deleting(services, account):
        services[ProfileCache].forget(user_id)
        return revoke_all(services, user_id, EndReason.DELETED)


def refuse_the_last_admin(tx: Transaction, services: Services, user_id: int) -> None:
    """Refuse if nobody else is an admin. Call it before locking the user, or it could deadlock."""
    admins = (with_effective_roles(services, each) for each in accounts.lock_admins(tx))
    if [each.id for each in admins if each.is_admin] == [user_id]:
        raise Forbidden("last_admin")


def refuse_own_account(account: Account, admin: Visitor) -> None:
    """Refuse an admin's own account, whose credentials must not change without a proof."""
    if admin.name in (f"{role}:{account.id}" for role in PRIVILEGED):
        raise Forbidden("own_account")


def move_account(services: Services, user_id: int, admin: Visitor, *, new_phone: str) -> int:
    """Give an account a new phone without a code, and return how many sessions ended."""
    account = accounts.existing(services.db, user_id)
    refuse_own_account(account, admin)
    refuse_test_admin(services, account, new_phone)
    if new_phone == account.phone:
        raise InvalidRequest("has_that_phone", field="newPhone")
    if accounts.by_phone(services.db, new_phone):  # the unique index would log it as a fault
        raise PhoneTaken("phone_taken_for_admin", field="newPhone")
    with moving(services, account, new_phone, admin, "set_phone") as tx:
        account_state.record_credential_change(tx, account)
        record_revoke_all(tx, user_id, EndReason.PHONE_CHANGED)
        services[ActivityLog].vouch(tx, user_id, has_moved=True)  # so that it is not dormant
    with leaving_the_phone(services, account, new_phone):
        services[Limits].lift(services[Limits].of_account(user_id))  # a thief may have spent them
        return revoke_all(services, user_id, EndReason.PHONE_CHANGED)
