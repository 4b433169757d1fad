"""Who may act as an admin."""

from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.accounts.queries import Account
from hmdp.core.errors import Forbidden
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor


def as_it_acts(services: Services, account: Account) -> Account:
    """A test phone's code is shared with outsiders, so its account is never an admin."""
    return (
        account._replace(is_admin=False) if services[FixedCodes].lists(account.phone) else account
    )


def refuse_test_admin(services: Services, account: Account, phone: str) -> None:
    """Whoever has a test phone's code must not make an admin's account their own."""
    if account.is_admin and services[FixedCodes].lists(phone):
        raise Forbidden("test_phone_admin")


def refuse_test_phone(services: Services, phone: str) -> None:
    """Whoever has a test phone's code must not get a way in that outlasts the code."""
    if services[FixedCodes].lists(phone):
        raise Forbidden("test_phone_fixed")


def refuse_own_account(account: Account, admin: Visitor) -> None:
    """Or an admin's session alone could change that admin's credentials, with no proof."""
    if admin.user_id == account.id:
        raise Forbidden("own_account")
