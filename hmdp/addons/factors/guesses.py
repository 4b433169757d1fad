"""One budget of wrong guesses for each account, whichever ticket, route or factor they come by."""

from collections.abc import Iterator
from contextlib import contextmanager

from hmdp.common.visitor import Visitor
from hmdp.db.accounts import Account
from hmdp.flows.known_devices import is_known
from hmdp.flows.services import Services
from hmdp.store.limits import Budget


@contextmanager
def guessing(services: Services, account: Account, visitor: Visitor) -> Iterator[None]:
    """It is paid for first, so a burst gets no more tries. The block raises if it was wrong."""
    limits = services.limits
    budgets = [Budget([limits.factor_guesses_at(account.id)])]
    if is_known(services, account.phone, visitor):  # or a thief could lock the owner out
        budgets.append(Budget([limits.factor_guesses_at(account.id, extra=True)]))
    paid = limits.charge(*budgets)
    yield
    limits.refund(paid.budget.spends, paid.at)


def forgive(services: Services, user_id: int) -> None:
    limits = services.limits
    limits.lift([limits.factor_guesses_at(user_id, extra=each) for each in (False, True)])
