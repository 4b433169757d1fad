"""One budget of wrong guesses for each account, whichever ticket, route or factor they come by."""

from hmdp.abuse.known_devices import is_known
from hmdp.abuse.limits import Budget, Limits, Payment
from hmdp.accounts.queries import Account
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor


def pay_for_a_guess(services: Services, account: Account, visitor: Visitor) -> Payment:
    usual, extra = services[Limits].of_account(account.id)
    budgets = [Budget([usual])]
    if is_known(services, account.phone, visitor):  # or a thief could lock the owner out
        budgets.append(Budget([extra]))
    return services[Limits].charge(*budgets)
