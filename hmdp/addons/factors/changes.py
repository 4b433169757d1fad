"""Add and remove factors. Each is a change of credentials, so logins in progress fail."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from hmdp import signals
from hmdp.abuse.fixed_codes import record_of
from hmdp.abuse.limits import Limits
from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.addons.factors import admins
from hmdp.addons.factors.recovery_codes import RecoveryCodes
from hmdp.admin.moderation import refuse_own_account
from hmdp.core.db import Transaction
from hmdp.core.errors import EndReason, Failure, Forbidden, InvalidRequest
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.rules.proofs import Factors, Proofs, proving_a_change, proving_fully
from hmdp.me.credential_change import Resetters, own_account, record_own_change
from hmdp.sessions.revocation.revoke import record_revoke_all, revoke_all
from hmdp.sessions.store import PASSED_A_FACTOR, Sessions
from hmdp.sessions.types import SessionUser


def add_factor(
    services: Services,
    account: Account,
    user: SessionUser,
    visitor: Visitor,
    *,
    name: str,
    detail: str = "",
    save: Callable[[Transaction, dict[str, Any]], None],
) -> list[str] | None:
    """Add a factor, and return any new recovery codes. `save` is given the common columns."""
    by_link = admins.holds_link(services, user)
    counts = by_link or admins.has_passed_a_factor(account, user)
    is_stronger = by_link or name == "totp" or not account.factors
    shared = {"user_id": account.id, "created_at": int(time.time()), "counts_for_admin": counts}
    codes = None
    with services.db.transaction() as tx:
        record_own_change(tx, account)
        if is_stronger:
            record_revoke_all(tx, account.id, EndReason.FACTOR_CHANGED, keep=user)
            codes = RecoveryCodes(services).replace(tx, account.id, counts_for_admin=counts)
        if by_link:
            admins.erase_link(tx, account.id)
        save(tx, shared)
        _set_factors(tx, account.id, account.factors | {name})
        services[AuditTrail].add(tx, f"add_{name}", account.id, visitor, detail)
    if is_stronger:
        _end_others(services, user)
    if by_link:
        with suppress(Failure):  # the admin then logs in again, with the new factor
            services[Sessions].update([user.session_key], PASSED_A_FACTOR, 1)
    return codes


def remove_factor(
    services: Services,
    account: Account,
    user: SessionUser,
    visitor: Visitor,
    *,
    name: str,
    detail: str = "",
    erase: Callable[[Transaction], bool],
    proofs: Proofs,
    second: Proofs = (),
) -> None:
    """Remove a factor, and end other sessions. `erase` returns whether another like it is left."""
    proven = proving_a_change(services, account, visitor, proofs=proofs, second=second)
    with proven, services.db.transaction() as tx:
        record_own_change(tx, account)
        record_revoke_all(tx, account.id, EndReason.FACTOR_CHANGED, keep=user)
        left = account.factors if erase(tx) else account.factors - {name}
        _set_factors(tx, account.id, left)
        if not left:
            RecoveryCodes(services).erase(tx, account.id)
        services[AuditTrail].add(tx, f"remove_{name}", account.id, visitor, detail)
    _end_others(services, user)


def _end_others(services: Services, user: SessionUser) -> None:
    # An error here would lose the new recovery codes. If Redis fails, the replay finishes this.
    with suppress(Failure):
        revoke_all(services, user.id, EndReason.FACTOR_CHANGED, keep=user)


def renew_recovery_codes(
    services: Services, user: SessionUser, visitor: Visitor, **proofs: Proofs
) -> list[str]:
    account = own_account(services, user)
    if not account.factors:
        raise InvalidRequest("no_factor")
    counts = admins.has_passed_a_factor(account, user)
    with proving_fully(services, account, visitor, **proofs), services.db.transaction() as tx:
        record_own_change(tx, account)
        services[AuditTrail].add(tx, "new_recovery_codes", account.id, visitor)
        return RecoveryCodes(services).replace(tx, account.id, counts_for_admin=counts)


def reset_factors(services: Services, user_id: int, admin: Visitor, *, password: bool) -> int:
    """Remove all factors, and the password if asked. Return how many sessions ended."""
    account = accounts.existing(services.db, user_id)
    refuse_own_account(account, admin)
    if missing := services[Factors].missing(account.factors):  # its rows would outlast the reset
        raise Forbidden("reset_needs_addon", names=missing)
    with services.db.transaction() as tx:
        account_state.record_credential_change(tx, account)
        record_revoke_all(tx, user_id, EndReason.KICKED)
        _set_factors(tx, user_id, ())
        erase_all(services, tx, user_id)
        for erase in services[Resetters]:
            erase(tx, user_id)
        if password:
            accounts.set_password(tx, user_id, "")
            services[AuditTrail].add(tx, "remove_password", user_id, admin)
        services[ActivityLog].vouch(tx, user_id)  # or a dormant one would refuse its owner's code
        services[AuditTrail].add(tx, "reset_factors", user_id, admin)
    try:
        services[Limits].lift(services[Limits].of_account(user_id))
        return revoke_all(services, user_id, EndReason.KICKED)
    finally:  # the reset is committed, whatever Redis does
        signals.factors_reset.tell(services.app, user=record_of(services, account))


def erase_all(services: Services, tx: Transaction, user_id: int) -> None:
    admins.erase_link(tx, user_id)
    for factor in services[Factors].values():
        factor.erase(tx, user_id)


def _set_factors(tx: Transaction, user_id: int, names: Iterable[str]) -> None:
    account_state.change(tx, user_id, factors=" ".join(sorted(names)))
