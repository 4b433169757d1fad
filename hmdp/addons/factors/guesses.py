"""One limit on wrong second factors for each account, across all tickets and routes."""

from hmdp.abuse.known_devices import is_known
from hmdp.abuse.limits import Budget, Limits, Payment, Rule
from hmdp.accounts.queries import Account
from hmdp.addons.factors import LIMIT_GUESS_FACTOR
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor

GUESSES = Rule("factor", "<id>", "wrong_factors", LIMIT_GUESS_FACTOR)


def pay_for_a_guess(services: Services, account: Account, visitor: Visitor) -> Payment:
    budgets = [Budget([GUESSES.limit(services.settings, account.id)])]
    if is_known(services, account.phone, visitor):  # or a thief could lock the owner out
        budgets.append(Budget([GUESSES.limit(services.settings, account.id, extra=True)]))
    return services[Limits].charge(*budgets)
