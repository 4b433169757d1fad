"""What comes before and after a session is stored.

The account is read again after the session is stored, so a ban needs no lock.
See docs/internals.md.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hmdp import signals
from hmdp.abuse.fixed_codes import record_of, with_effective_roles
from hmdp.abuse.known_devices import KnownDevices, credential_for
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.core.db import Transaction
from hmdp.core.errors import (
    Banned,
    Forbidden,
    InvalidRequest,
    Unavailable,
    WrongCode,
    WrongPassword,
)
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.rules import alerts
from hmdp.login.rules.proofs import Factors, record_code
from hmdp.login.rules.registration import record_consent
from hmdp.sessions import devices
from hmdp.sessions.devices import UNKNOWN_DEVICE
from hmdp.sessions.refresh import refresh_sessions
from hmdp.sessions.revocation.revoke import end_sessions
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import REVOKE_ALL_SEEN, Sessions
from hmdp.sessions.types import Details, Kind, NewSession, SessionUser, card

CLIENTS = ("web", "app")
_WRONG_PROOF = {"code": WrongCode, "password": WrongPassword}


@dataclass(frozen=True, kw_only=True)
class Login:
    """Who is logging in, how, and what kind of session they ask for."""

    method: str
    visitor: Visitor
    client: str = "web"
    remember: bool = False
    cookie: bool = False
    agree: bool = False
    # The proofs that we verified, such as "code". Trust this, and not `method`, which is free text.
    proved: frozenset[str] = frozenset()
    second_step: str | None = None  # the proof that finished a login of two steps
    extra: Mapping[str, str] = field(default_factory=dict)  # an add-on's fields for the session
    carry: Any = None  # what `log_in` was given for the signal `carried`
    replaces: Sequence[SessionUser] = ()  # the sessions whose cookies this login overwrites
    header_session: SessionUser | None = None  # the session of this request's header token
    give_credential: Callable[[str], None]  # sends the device its known-device credential


class LoginGuards(list[Callable[[Account, Login], None]]):
    """What add-ons check before a session opens. Each raises a Refusal, or returns.

    A new phone has been registered by then. To prevent that, use the signal `before_register`.
    """


def allow_login(services: Services, account: Account, login: Login) -> Details:
    """Refuse a login that a ban, a guard or a signal forbids, or return the session's details."""
    if account.banned:
        raise Banned
    if services[Factors].missing(account.factors):  # or removing an add-on would open the account
        raise Forbidden("cannot_check_factor")
    for guard in services[LoginGuards]:  # such as a second factor
        guard(account, login)
    account = with_effective_roles(services, account)
    signals.before_login.ask(services.app, user=account.record, method=login.method)
    settings, kind = services.settings, Kind(remembered=login.remember)
    if account.is_admin:
        kind, idle = Kind(demotions=account.demotions), settings.admin_ttl
    elif account.is_privileged:
        kind, idle = Kind(is_support=True), settings.admin_ttl
    elif login.client == "app":
        idle = settings.app_ttl
    else:
        idle = settings.remember_ttl if login.remember else settings.session_ttl
    proofs = login.proved - {"link"}
    return Details(
        kind,
        idle,
        login.client,
        login.visitor.device or UNKNOWN_DEVICE,  # never empty, which marks a Java session
        login.visitor.address,
        revoke_all_seen=account.revoked_all_at,
        installation_id=services.installation_id,
        proved_version=account.credential_version if "code" in login.proved else None,
        roles=account.roles,
        proofs=proofs if login.method in proofs else proofs | {"other"},  # as from `log_in`
        extra=login.extra,
    )


def complete_login(services: Services, account: Account, login: Login, session: NewSession) -> None:
    """Recheck the account, record the login, and apply the caps. A failure ends the session."""
    visitor = login.visitor
    try:
        is_new_network = alerts.is_new_network(services, account.id, visitor)
        with services.db.transaction() as tx:
            latest = _look_again(tx, account, login)
            if login.agree:
                record_consent(tx, services, account.id, visitor)
            how = {"method": login.method, "second_step": login.second_step}
            services[AuditTrail].add(tx, "login", account.id, visitor, visitor.device, **how)
            if "code" in login.proved:
                record_code(tx, services, account.id, account.phone)
            else:
                services[ActivityLog].add(tx, account.id)
        _catch_up(services, account, latest, session.key)
        for earlier in _replaced_by(services, account, login):
            end_sessions(services, earlier.id, [earlier.session_key])
        devices.end_over_cap(services, account.id, session.index_size)
    except Exception:
        with suppress(Unavailable):
            services[Sessions].end(account.id, [session.key])
        raise
    services[ActivityLog].mark_saved(account.id)
    known = services[KnownDevices].cutoff_call(account.id, latest.revoked_all_at)
    services[Stats].count_login(account.id, known, services[Sessions].expiry_call(session.key))
    login.give_credential(credential_for(services, latest))
    if is_new_network:
        alerts.send_alert(services, account, visitor)
    user = record_of(services, latest)
    if login.carry is not None:
        signals.carried.tell(services.app, user=user, method=login.method, value=login.carry)
    signals.logged_in.tell(services.app, user=user, method=login.method)


def _replaced_by(services: Services, account: Account, login: Login) -> Sequence[SessionUser]:
    earlier = login.header_session
    if services.settings.strict_security and earlier and earlier.id == account.id:
        return [*login.replaces, earlier]
    return login.replaces


def _look_again(tx: Transaction, account: Account, login: Login) -> Account:
    """Reread the account, and refuse if it has changed. A later change will find the session."""
    latest = accounts.reread(tx, account.id)
    if latest and latest.banned:
        raise Banned
    if latest is None or latest.credential_version != account.credential_version:
        raise _WRONG_PROOF.get(login.method) or InvalidRequest("changed_meanwhile")
    return latest


def _catch_up(services: Services, account: Account, latest: Account, session_key: str) -> None:
    """Tell the new session of the changes that were made to the account during the login."""
    if latest.revoked_all_at != account.revoked_all_at:
        # A revoke-all ran during this login. Mark the session as newer, so the replay spares it.
        services[Sessions].update([session_key], REVOKE_ALL_SEEN, latest.revoked_all_at)
    if (card(latest), latest.role_names) != (card(account), account.role_names):
        refresh_sessions(services, account.id)
