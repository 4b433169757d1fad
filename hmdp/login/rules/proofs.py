"""Check the proofs of who a user is, such as codes and passwords, and count every guess."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.abuse.known_devices import is_known
from hmdp.abuse.limits import Budget, Limits, Payment
from hmdp.accounts import passwords
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.failed_attempts import FailedAttempts
from hmdp.accounts.passwords import Passwords
from hmdp.accounts.queries import Account
from hmdp.core.db import Transaction
from hmdp.core.errors import (
    AnotherStep,
    Banned,
    CommitInDoubt,
    Failure,
    InvalidRequest,
    RateLimited,
    WrongCode,
    WrongPassword,
)
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.codes.records import record_code_used
from hmdp.login.codes.store import Codes
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser

RECENT = 300  # seconds
Given = TypeVar("Given")
Result = TypeVar("Result")


class Factor(Protocol):
    """An add-on's kind of proof, such as an authenticator app."""

    def using(self, account: Account, given: Any, visitor: Visitor) -> AbstractContextManager[bool]:
        """Refuse a wrong proof. Otherwise yield whether it counts for ADMIN_SECOND_FACTOR."""

    def erase(self, tx: Transaction, user_id: int) -> None: ...


class Factors(dict[str, Factor]):
    """The add-ons' factors, by the request's field that carries each."""

    def missing(self, names: Iterable[str]) -> str:
        """Return those of the factors whose add-on is not installed, as text."""
        return ", ".join(sorted(set(names) - self.keys()))


@dataclass(frozen=True, repr=False)
class Code:
    """A code that was sent to the account's phone."""

    digits: str
    field: str = "code"  # where the request had it


@dataclass(frozen=True, repr=False)
class Password:
    text: str


@dataclass(frozen=True)
class RecentLogin:
    """A login by SMS code in the last five minutes, which stands in for a new code."""

    user: SessionUser


@dataclass(frozen=True, repr=False)
class FactorProof:
    """What was given for an add-on's factor, such as `totp` or `passkey`."""

    name: str
    given: Any


Proof = Code | Password | RecentLogin | FactorProof
Proofs = Sequence[Proof]


def with_any(proofs: Sequence[Given], use: Callable[[Given], Result]) -> Result:
    """Call `use` on each proof until one is right. If none is, raise the first one's refusal."""
    try:
        return use(proofs[0])
    except (WrongCode, WrongPassword, RateLimited, AnotherStep):
        if proofs[1:]:
            with suppress(WrongCode, WrongPassword, RateLimited):
                return with_any(proofs[1:], use)
        raise


def is_recent_login(services: Services, account: Account, user: SessionUser) -> bool:
    """Return whether a code opened this session just now, and no credential changed since."""
    proved = services[Sessions].proved_version(user.session_key, within=RECENT)
    return proved == account.credential_version


@contextmanager
def using_code(
    services: Services, phone: str, code: str, visitor: Visitor, *, field: str = "code"
) -> Iterator[None]:
    """Use a code up. If the work that it was for fails, it is put back for another try."""
    limits, known = services[Limits], is_known(services, phone, visitor)
    budgets = [Budget([limits.code_guesses_from(visitor.network)], [limits.code_guesses_at(phone)])]
    if known:
        budgets.append(Budget([], [limits.code_guesses_at(phone, extra=True)]))
    # `judge` checks the phone's limits again, so an address with no limit needs no round trip.
    paid = limits.charge(*budgets) if visitor.network else Payment(budgets[0], at=0)
    at_phone = [limit for each in budgets[budgets.index(paid.budget) :] for limit in each.needs]
    judged = services[Codes].judge(phone, code, at_phone, is_known_device=known)
    if judged.outcome in ("none_pending", "wrong"):
        services[FailedAttempts].record("wrong_code", phone, visitor)
    if judged.outcome == "none_pending":
        # No code is pending, so count this guess against the IP only. Otherwise anyone could lock
        # the phone out.
        raise WrongCode("expired_code", attempts_left=0, field=field)
    if judged.outcome == "wrong":
        message = "wrong_code_left" if judged.attempts_left else "burnt_code"
        raise WrongCode(message, attempts_left=judged.attempts_left, field=field)
    limits.refund(paid.budget.spends, paid.at)
    if judged.outcome == "limited":
        raise limits.refusal(*(Budget([limit]) for limit in at_phone))
    with services.store.gathering():  # the bookkeeping of the code and of its work goes together
        try:
            with put_back_on_failure(lambda: services[Codes].restore(phone, code, judged)):
                yield
        except AnotherStep:
            record_code_used(services, judged.delivery_ids, by_known_device=known)
            raise
        record_code_used(services, judged.delivery_ids, by_known_device=known)


def record_code(tx: Transaction, services: Services, user_id: int, phone: str) -> None:
    """Record that the user entered a right SMS code. A test phone's code does not count."""
    is_fixed = services[FixedCodes].current(phone)
    services[ActivityLog].add(tx, user_id, code_phone=None if is_fixed else phone)


@contextmanager
def put_back_on_failure(put_back: Callable[[], object]) -> Iterator[None]:
    """Restore a code or ticket if the block fails, so that the user can try it again."""
    try:
        yield
    except (Banned, AnotherStep, CommitInDoubt):  # these use it up, or may have
        raise
    except Exception:
        with suppress(Failure):
            put_back()
        raise


def check_password(
    services: Services, phone: str, account: Account | None, password: str, visitor: Visitor
) -> Account:
    """Return the account if the password is right. Count wrong ones, and upgrade an old hash."""
    limits = services[Limits]
    guesses = [limits.password_guesses_at(phone), limits.password_guesses_from(visitor.network)]
    budgets = [Budget(guesses)]
    if is_known(services, phone, visitor):
        budgets.append(Budget([limits.password_guesses_at(phone, extra=True)]))
    with services[Passwords].hashing_slot():
        paid = limits.charge(*budgets)
        matches = services[Passwords].matches(account.password if account else "", password)
        if account is None or not matches:
            services[FailedAttempts].record("wrong_password", phone, visitor)
            raise WrongPassword
        limits.refund(paid.budget.spends, paid.at)
        stronger = passwords.is_outdated(account.password) and services[Passwords].hash(password)
    if stronger:
        accounts.upgrade_hash(services.db, account, stronger)
    return account


def using_factor(
    services: Services, account: Account, proof: FactorProof, visitor: Visitor
) -> AbstractContextManager[bool]:
    if proof.name not in services[Factors]:
        has_it = proof.name in account.factors
        raise WrongCode("cannot_check_factor" if has_it else None, field=proof.name)
    return services[Factors][proof.name].using(account, proof.given, visitor)


@contextmanager
def proving(
    services: Services, account: Account, proofs: Proofs, visitor: Visitor
) -> Iterator[None]:
    """Require one right proof from the user, for the change that is made inside the block."""

    def prove(proof: Proof) -> None:
        match proof:
            case Code(digits, field):
                used.enter_context(
                    using_code(services, account.phone, digits, visitor, field=field)
                )
                # Ignore CommitInDoubt, which would be read as being about the change itself.
                with suppress(CommitInDoubt), services.db.transaction() as tx:
                    record_code(tx, services, account.id, account.phone)
            case Password(text):
                try:
                    check_password(services, account.phone, account, text, visitor)
                except WrongPassword:
                    raise WrongPassword("wrong_own_password") from None
            case RecentLogin(user):
                if not is_recent_login(services, account, user):
                    raise WrongCode("login_not_recent", field="recentLogin")
            case FactorProof():
                used.enter_context(using_factor(services, account, proof, visitor))

    with ExitStack() as used:
        with_any(proofs, prove)
        yield


@contextmanager
def proving_fully(
    services: Services, account: Account, visitor: Visitor, *, proofs: Proofs, second: Proofs
) -> Iterator[None]:
    """Like `proving`, but also require the authenticator app if the account has one."""
    sufficient = [proof for proof in proofs if not isinstance(proof, Code | Password)]
    steps = [proofs]
    if "totp" in account.factors:
        if not (sufficient or second):
            raise InvalidRequest("totp_missing", field="totp")
        steps = [sufficient] if sufficient else [proofs, second]
    with ExitStack() as used:
        for step in steps:
            used.enter_context(proving(services, account, step, visitor))
        yield


def proving_a_change(
    services: Services, account: Account, visitor: Visitor, *, proofs: Proofs, second: Proofs
) -> AbstractContextManager[None]:
    """Require proof for a credential change or deletion. STRICT_SECURITY also needs any TOTP."""
    if services.settings.strict_security:
        return proving_fully(services, account, visitor, proofs=proofs, second=second)
    return proving(services, account, proofs, visitor)
