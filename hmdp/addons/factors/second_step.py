"""Stop the login of a protected account after its first step, and finish it after the second."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from hmdp.accounts.queries import Account
from hmdp.addons.factors import admins, tickets
from hmdp.addons.factors.recovery_codes import RECOVERY_CODE, SECOND_STEP
from hmdp.addons.factors.tickets import LiveTicket
from hmdp.core.errors import AnotherStep, WrongCode, WrongPassword
from hmdp.core.services import Services
from hmdp.login.log_in import open_session
from hmdp.login.rules.proofs import FactorProof, check_password, using_factor
from hmdp.login.rules.session import Login


class SecondFactorRequired(AnotherStep):
    code = "second_factor_required"


def ask_for_a_factor(services: Services, account: Account, login: Login) -> None:
    if not account.factors:
        return
    methods = [*sorted(account.factors, reverse=True), RECOVERY_CODE]
    if account.password and "totp" not in account.factors:
        methods.append("password")  # a passkey guards against a stolen SIM, which has no password
    if login.proved.isdisjoint(methods):
        raise tickets.issue(services, SecondFactorRequired, account, login, methods)


def finish_login(services: Services, held: LiveTicket, proof: FactorProof, login: Login) -> str:
    if proof.name not in held.ticket.methods:
        raise WrongCode("other_method", field=proof.name)
    with _using(services, held.account, proof, login) as counts, tickets.spending(services, held):
        extra = {SECOND_STEP: proof.name} | admins.session_field(counts_for_admin=counts)
        proved = login.proved | {proof.name}
        login = replace(login, proved=proved, second_step=proof.name, extra=extra)
        return open_session(services, held.account, login)


def _using(
    services: Services, account: Account, proof: FactorProof, login: Login
) -> AbstractContextManager[bool]:
    if proof.name != "password":
        return using_factor(services, account, proof, login.visitor)
    try:
        check_password(services, account.phone, account, proof.given, login.visitor)
    except WrongPassword:
        raise WrongCode("wrong_second_password", field="password") from None
    return nullcontext(False)
