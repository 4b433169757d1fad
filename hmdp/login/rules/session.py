"""What comes before and after a session is stored.

The order of these steps stands in for a lock. See docs/sessions.md.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hmdp import signals
from hmdp.abuse.fixed_codes import as_it_acts
from hmdp.abuse.known_devices import KnownDevices, credential_for
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.consent import note_consent
from hmdp.accounts.queries import Account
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
from hmdp.sessions import devices
from hmdp.sessions.devices import UNKNOWN_DEVICE
from hmdp.sessions.revocation.log import EndingLog
from hmdp.sessions.revocation.revoke import end_sessions
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import Details, Kind, SessionUser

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
    # What we checked ourselves, such as "code" and "totp". An application may name any `method`.
    proved: frozenset[str] = frozenset()
    extra: Mapping[str, str] = field(default_factory=dict)  # an add-on's fields for the session
    carry: Any = None  # what `log_in` was given for the signal `carried`
    replaces: Sequence[SessionUser] = ()  # the sessions whose cookies this login overwrites
    header_session: SessionUser | None = None  # that of the token which came with the request
    hand_over: Callable[[str], None]  # takes the credential that makes the device known


class LoginGuards(list[Callable[[Account, Login], None]]):
    """What add-ons check before a session opens. Each raises a Refusal, or returns.

    A new phone has been registered by then. To prevent that, use the signal `before_register`.
    """


def allow_login(services: Services, account: Account, login: Login) -> Details:
    if account.banned:
        raise Banned
    if services[Factors].missing(account.factors):  # or removing an add-on would open the account
        raise Forbidden("cannot_check_factor")
    for guard in services[LoginGuards]:  # such as a second factor
        guard(account, login)
    account = as_it_acts(services, account)
    signals.before_login.ask(services.app, user=account.record, method=login.method)
    settings, kind = services.settings, Kind(remembered=login.remember)
    if account.is_admin:
        kind, idle = Kind(admin_term=account.demotions), settings.admin_ttl
    elif login.client == "app":
        idle = settings.app_ttl
    else:
        idle = settings.remember_ttl if login.remember else settings.session_ttl
    return Details(
        kind,
        idle,
        login.client,
        login.visitor.device or UNKNOWN_DEVICE,  # only a Java backend's session has none
        login.visitor.address,
        sweep_seen=account.swept_at,
        site_name=services[EndingLog].site_name,
        proved_generation=account.generation if "code" in login.proved else None,
        extra=login.extra,
    )


def complete_login(services: Services, account: Account, login: Login, ref: str) -> None:
    """If this raises, the session `ref` is ended, and its token was never handed out."""
    visitor = login.visitor
    try:
        latest = _look_again(services, account, login, ref)
        is_new_network = alerts.is_new_network(services, account.id, visitor)
        with services.db.transaction() as tx:
            if login.agree:
                note_consent(tx, services, account.id, visitor)
            services[AuditTrail].add(
                tx, "login", account.id, visitor, visitor.device, method=login.method
            )
            if "code" in login.proved:
                record_code(tx, services, account.id, account.phone)
            else:
                services[ActivityLog].add(tx, account.id)
        for earlier in _replaced_by(services, account, login):
            end_sessions(services, earlier.id, [earlier.ref])
        devices.replace_oldest(services, account.id)
    except Exception:
        with suppress(Unavailable):
            services[Sessions].end(account.id, [ref])
        raise
    services[ActivityLog].note_saved(account.id)
    known = services[KnownDevices].note(account.id, latest.swept_at)
    services[Stats].count_login(account.id, known, services[Sessions].expiry_note(ref))
    login.hand_over(credential_for(services, latest))
    if is_new_network:
        alerts.send_alert(services, account, visitor)
    user = as_it_acts(services, latest).record
    if login.carry is not None:
        signals.carried.tell(services.app, user=user, method=login.method, value=login.carry)
    signals.logged_in.tell(services.app, user=user, method=login.method)


def _replaced_by(services: Services, account: Account, login: Login) -> Sequence[SessionUser]:
    earlier = login.header_session
    if services.settings.strict_security and earlier and earlier.id == account.id:
        return [*login.replaces, earlier]
    return login.replaces


def _look_again(services: Services, account: Account, login: Login, ref: str) -> Account:
    """A change from now on finds the session in the index. An earlier one shows here."""
    latest = accounts.by_id(services.db, account.id)
    if latest and latest.banned:
        raise Banned
    if latest is None or latest.generation != account.generation:
        raise _WRONG_PROOF.get(login.method) or InvalidRequest("changed_meanwhile")
    if (
        latest.swept_at != account.swept_at
    ):  # a kick came first, so its replay must spare this login
        services[Sessions].note_sweep_seen(ref, latest.swept_at)
    if (latest.nick_name, latest.icon) != (account.nick_name, account.icon):
        devices.show_on_devices(services, account.id)
    return latest
