"""When an account is dormant, and what opens it then."""

import time

from hmdp.addons.factors import tickets
from hmdp.common.visitor import Visitor
from hmdp.db import accounts
from hmdp.db.accounts import Account
from hmdp.errors import Dormant
from hmdp.flows.known_devices import has_logged_in_to
from hmdp.flows.login_rules import Login
from hmdp.flows.services import Services


def is_dormant(services: Services, user_id: int) -> bool:
    if not services.settings.dormant_after:
        return False
    cutoff = time.time() - services.settings.dormant_after
    if services.activity.unused_since(user_id) > cutoff:
        return False
    # The database hears of activity late, and a session knows better.
    return services.sessions.last_seen([user_id])[user_id] <= cutoff


def stop_if_dormant(services: Services, account: Account, login: Login) -> None:
    if login.proved - {"code"} or services.test_phones.lists(account.phone):
        return
    if not has_logged_in_to(services, account, login.visitor) and is_dormant(services, account.id):
        # Whether it has a password is not the new holder's business.
        raise tickets.issue(services, Dormant, account, login, ["password"])


def wake(services: Services, user_id: int, admin: Visitor) -> None:
    """For an owner who still has the number, and has no other proof."""
    accounts.existing(services.db, user_id)
    with services.db.transaction() as tx:
        services.activity.add(tx, user_id)
        services.audit.add(tx, "wake", user_id, admin)
