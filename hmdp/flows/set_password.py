"""Set or change the password."""

from hmdp.common import passwords
from hmdp.common.visitor import Visitor
from hmdp.db import accounts
from hmdp.db.accounts import Account
from hmdp.errors import EndReason
from hmdp.flows.credential_change import begin_change, is_owed_a_sweep, sweep_others
from hmdp.flows.proof import Proof, proving
from hmdp.flows.roles import refuse_test_admin
from hmdp.flows.services import Services
from hmdp.store.session_types import SessionUser


def set_password(
    services: Services, user: SessionUser, visitor: Visitor, *, password: str, proof: Proof
) -> None:
    passwords.check_strength(password)
    account = accounts.existing(services.db, user.id)
    refuse_test_admin(services, account, account.phone)
    if not (is_owed_a_sweep(account, user) and _is_current(services, account, password)):
        with proving(services, account, proof, visitor):
            with services.passwords.turn():
                hashed = services.passwords.hash(password)
            with services.db.transaction() as tx:
                begin_change(tx, account, user, EndReason.PASSWORD_CHANGED)
                accounts.set_password(tx, user.id, hashed)
                services.audit.add(tx, "set_password", user.id, visitor)
    limits = services.limits  # the guesses were at a password that is gone
    limits.lift([limits.password_guesses_at(account.phone, extra=each) for each in (False, True)])
    sweep_others(services, user, EndReason.PASSWORD_CHANGED)


def _is_current(services: Services, account: Account, password: str) -> bool:
    with services.passwords.turn():
        return services.passwords.matches(account.password, password)
