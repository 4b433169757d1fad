"""What an admin does to users. If Redis fails after a commit, the replay ends the sessions."""

from hmdp.abuse.fixed_codes import FixedCodes, refuse_test_admin, with_effective_role
from hmdp.abuse.limits import Limits
from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import AccountState
from hmdp.accounts.queries import Account
from hmdp.admin.service_keys import keys_made_by
from hmdp.core.errors import EndReason, Forbidden, InvalidRequest, NotFound, PhoneTaken
from hmdp.core.phone import is_placeholder
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.me.change_phone import leaving_the_phone, moving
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
    if account.is_admin and admin.key_name and services.settings.strict_security:
        raise Forbidden("key_cannot_ban")
    with services.db.transaction() as tx:
        if account.is_admin and not even_the_last_admin:
            admins = (with_effective_role(services, each) for each in accounts.lock_admins(tx))
            if [each.id for each in admins if each.is_admin] == [user_id]:
                raise Forbidden("last_admin")
        version = AccountState.credential_version + 1
        account_state.change(tx, user_id, banned=True, credential_version=version)
        record_revoke_all(tx, user_id, EndReason.BANNED)
        services[AuditTrail].add(tx, "ban", user_id, admin)
    return revoke_all(services, user_id, EndReason.BANNED)


def unban(services: Services, user_id: int, admin: Visitor) -> None:
    account = accounts.existing(services.db, user_id)
    if admin.key_name:  # a banned admin must not unban themselves with a key
        own_keys = [key.name for key in keys_made_by(services.db, user_id)]
        if account.is_admin or admin.key_name in own_keys:
            raise Forbidden("key_cannot_unban")
    with services.db.transaction() as tx:
        account_state.change(tx, user_id, banned=False)
        services[AuditTrail].add(tx, "unban", user_id, admin)


def set_admin(services: Services, user_id: int, admin: Visitor, *, is_admin: bool) -> None:
    if is_admin and services[FixedCodes].lists(accounts.existing(services.db, user_id).phone):
        raise Forbidden("test_phone_admin")
    with services.db.transaction() as tx:
        demotions = AccountState.demotions + int(not is_admin)
        account_state.change(tx, user_id, is_admin=is_admin, demotions=demotions)
        services[AuditTrail].add(tx, "promote" if is_admin else "demote", user_id, admin)


def refuse_own_account(account: Account, admin: Visitor) -> None:
    """Refuse the admin's own account, whose credentials must not change without a proof."""
    if admin.user_id == account.id:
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
