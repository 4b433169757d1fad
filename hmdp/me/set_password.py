"""Set or change the password."""

from contextlib import suppress

from hmdp.abuse.limits import Limits
from hmdp.accounts import passwords
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.guessable import refuse_if_guessable
from hmdp.accounts.passwords import Passwords
from hmdp.accounts.queries import Account
from hmdp.core.errors import EndReason, RateLimited, WrongPassword
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.rules.proofs import Proofs, check_password, proving_a_change
from hmdp.me import credential_change as change
from hmdp.sessions.types import SessionUser


def set_password(
    services: Services,
    user: SessionUser,
    visitor: Visitor,
    *,
    password: str,
    retry: bool,
    **proofs: Proofs,
) -> None:
    passwords.check_length(password)
    account = change.own_account(services, user)
    if services.settings.strict_security:
        with services[Passwords].hashing_slot():
            refuse_if_guessable(password, account.phone, services.settings.site_name)
    is_pending = change.is_revoke_pending(account, user)
    if retry and not is_pending and _is_done(services, account, user, visitor, password):
        return
    if not (is_pending and _is_current(services, account, password)):
        with proving_a_change(services, account, visitor, **proofs):
            with services[Passwords].hashing_slot():
                hashed = services[Passwords].hash(password)
            with services.db.transaction() as tx:
                change.begin(tx, account, user, EndReason.PASSWORD_CHANGED)
                accounts.set_password(tx, user.id, hashed)
                services[AuditTrail].add(tx, "set_password", user.id, visitor)
    limits = services[Limits]  # wrong guesses at the old password no longer matter
    limits.lift([limits.password_guesses_at(account.phone, extra=each) for each in (False, True)])
    change.revoke_others(services, user, EndReason.PASSWORD_CHANGED)


def _is_done(
    services: Services, account: Account, user: SessionUser, visitor: Visitor, password: str
) -> bool:
    if change.has_just_changed(services, account, user, EndReason.PASSWORD_CHANGED):
        # This counts as a guess, or `retry` would let a session test passwords without limit.
        with suppress(WrongPassword, RateLimited):
            return bool(check_password(services, account.phone, account, password, visitor))
    return False


def _is_current(services: Services, account: Account, password: str) -> bool:
    with services[Passwords].hashing_slot():
        return services[Passwords].matches(account.password, password)
