"""When an account is dormant, and what opens it then."""

import time

from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.abuse.known_devices import has_logged_in_to
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.addons.factors import tickets
from hmdp.core.errors import Dormant
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.rules.proofs import record_code, using_code
from hmdp.login.rules.session import Login
from hmdp.sessions.store import Sessions


def is_dormant(services: Services, account: Account) -> bool:
    """Whether the account's number may have gone to somebody else."""
    if services[FixedCodes].lists(account.phone):
        return False
    deadline = confirm_by(services, account.id)
    return (deadline is not None and deadline <= time.time()) or is_unused(services, account.id)


def is_unused(services: Services, user_id: int) -> bool:
    if not services.settings.dormant_after:
        return False
    cutoff = time.time() - services.settings.dormant_after
    if services[ActivityLog].unused_since(user_id) > cutoff:
        return False
    # The database hears of activity late, and a session knows better.
    return services[Sessions].last_seen([user_id])[user_id] <= cutoff


def confirm_by(services: Services, user_id: int) -> int | None:
    """With STRICT_SECURITY, when even an account in use is dormant unless it passes a code."""
    if not services[ActivityLog].strict_since:
        return None
    return services[ActivityLog].unconfirmed_since(user_id) + services.settings.dormant_after


def stop_if_dormant(services: Services, account: Account, login: Login) -> None:
    if login.proved - {"code"} or has_logged_in_to(services, account, login.visitor):
        return
    if is_dormant(services, account):
        # Whether it has a password is not the new holder's business.
        raise tickets.issue(services, Dormant, account, login, ["password"])


def confirm_phone(services: Services, user_id: int, visitor: Visitor, *, code: str) -> None:
    phone = accounts.existing(services.db, user_id).phone
    with using_code(services, phone, code, visitor), services.db.transaction() as tx:
        record_code(tx, services, user_id, phone)
        services[AuditTrail].add(tx, "confirm_phone", user_id, visitor)


def wake(services: Services, user_id: int, admin: Visitor) -> None:
    """For an owner who still has the number, and has no other proof."""
    accounts.existing(services.db, user_id)
    with services.db.transaction() as tx:
        services[ActivityLog].vouch(tx, user_id)
        services[AuditTrail].add(tx, "wake", user_id, admin)
