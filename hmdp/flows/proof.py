"""Codes and passwords as proof. Every guess counts, on whichever route it arrives."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from hmdp.common import passwords
from hmdp.common.visitor import Visitor
from hmdp.db import accounts
from hmdp.db.accounts import Account
from hmdp.errors import Banned, CommitInDoubt, Unavailable, WrongCode, WrongPassword
from hmdp.flows.delivery_record import note_code_used
from hmdp.flows.known_devices import is_known
from hmdp.flows.services import Services
from hmdp.store.limits import Budget


@dataclass(frozen=True, repr=False)
class Code:
    """A code that was sent to the account's phone."""

    digits: str


@dataclass(frozen=True, repr=False)
class Password:
    text: str


Proof = Code | Password


@contextmanager
def using_code(
    services: Services, phone: str, code: str, visitor: Visitor, *, field: str = "code"
) -> Iterator[None]:
    """Use a code up. If the work that it was for fails, it is put back for another try."""
    limits, known = services.limits, is_known(services, phone, visitor)
    budgets = [Budget([limits.code_guesses_from(visitor.network)], [limits.code_guesses_at(phone)])]
    if known:
        budgets.append(Budget([], [limits.code_guesses_at(phone, extra=True)]))
    paid = limits.charge(*budgets)
    at_phone = [limit for each in budgets[budgets.index(paid.budget) :] for limit in each.needs]
    judged = services.codes.judge(phone, code, at_phone, is_known_device=known)
    if judged.outcome == "none_pending":
        # Only the address pays, or anyone could lock a number out for free.
        raise WrongCode("expired_code", attempts_left=0, field=field)
    if judged.outcome == "wrong":
        message = "wrong_code_left" if judged.attempts_left else "burnt_code"
        raise WrongCode(message, attempts_left=judged.attempts_left, field=field)
    limits.refund(paid.budget.spends, paid.at)
    if judged.outcome == "limited":
        raise limits.refusal(*(Budget([limit]) for limit in at_phone))
    try:
        yield
    except (Banned, CommitInDoubt):  # after the second, the code may have done its work
        raise
    except Exception:
        with suppress(Unavailable):
            services.codes.restore(phone, code, judged)
        raise
    note_code_used(services, phone, by_known_device=known)


def check_password(
    services: Services, phone: str, account: Account | None, password: str, visitor: Visitor
) -> Account:
    limits = services.limits
    guesses = [limits.password_guesses_at(phone), limits.password_guesses_from(visitor.network)]
    budgets = [Budget(guesses)]
    if is_known(services, phone, visitor):
        budgets.append(Budget([limits.password_guesses_at(phone, extra=True)]))
    with services.passwords.turn():
        paid = limits.charge(*budgets)
        matches = services.passwords.matches(account.password if account else "", password)
        if account is None or not matches:
            raise WrongPassword
        limits.refund(paid.budget.spends, paid.at)
        stronger = passwords.is_outdated(account.password) and services.passwords.hash(password)
    if stronger:
        with services.db.transaction() as tx:
            accounts.upgrade_hash(tx, account, stronger)
    return account


@contextmanager
def proving(services: Services, account: Account, proof: Proof, visitor: Visitor) -> Iterator[None]:
    """Prove the account, for the change that is made inside the block."""
    match proof:
        case Code(digits):
            with using_code(services, account.phone, digits, visitor):
                yield
        case Password(text):
            try:
                check_password(services, account.phone, account, text, visitor)
            except WrongPassword:
                raise WrongPassword("wrong_own_password") from None
            yield
