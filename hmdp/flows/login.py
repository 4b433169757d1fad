"""Step 2 of the tutorial: check the code, register a new phone, store a session."""

from contextlib import suppress
from typing import NamedTuple

from hmdp.common.visitor import Visitor
from hmdp.errors import Banned, Refusal, Unavailable, WrongCode, WrongPassword
from hmdp.flows import accounts, alerts, audit, devices, profile, proof
from hmdp.flows.accounts import Account
from hmdp.flows.services import Services
from hmdp.settings import Settings
from hmdp.store.sessions import ADDRESS, CLIENT, DEVICE, KIND, SessionUser


class Options(NamedTuple):
    client: str
    remember: bool
    instead_of: list[SessionUser]  # the sessions whose cookies this login replaces


def log_in_with_code(
    services: Services, phone: str, code: str, visitor: Visitor, options: Options
) -> str:
    with proof.using_code(services, phone, code, visitor):
        account = accounts.by_phone(phone) or accounts.register(services, phone)
        return _open_session(services, account, visitor, options, WrongCode)


def log_in_with_password(
    services: Services, phone: str, password: str, visitor: Visitor, options: Options
) -> str:
    account = proof.check_password(services, phone, accounts.by_phone(phone), password, visitor)
    return _open_session(services, account, visitor, options, WrongPassword)


def _open_session(
    services: Services, account: Account, visitor: Visitor, options: Options, stale: type[Refusal]
) -> str:
    """The order of these steps stands in for a lock. See docs/sessions.md."""
    if account.banned:
        raise Banned
    kind, idle = _kind_and_idle_timeout(services.settings, account, options)
    fields = {"nickName": account.nick_name, "icon": account.icon}
    ours = {KIND: kind, CLIENT: options.client, DEVICE: visitor.device, ADDRESS: visitor.address}
    token, ref = services.sessions.create(account.id, fields | ours, idle)
    try:
        # A change from now on finds the session in the index. An earlier one shows here.
        latest = accounts.by_id(account.id)
        if latest is None or latest.generation != account.generation:
            raise Banned if latest and latest.banned else stale
        if (latest.nick_name, latest.icon) != (account.nick_name, account.icon):
            profile.show_on_devices(services, account.id)
        is_new_network = alerts.is_new_network(services, account.id, visitor)
        audit.record(services, "login", account.id, visitor, visitor.device)
        for earlier in options.instead_of:
            services.sessions.end(earlier.id, earlier.ref)
        devices.replace_oldest(services, account.id)
    except Exception:
        with suppress(Unavailable):
            services.sessions.end(account.id, ref)
        raise
    services.stats.count("logins")
    services.stats.mark_online(account.id)
    if is_new_network:
        alerts.send_alert(services, account, visitor)
    return token


def _kind_and_idle_timeout(
    settings: Settings, account: Account, options: Options
) -> tuple[str, int]:
    if account.is_admin:
        return account.admin_kind, settings.admin_ttl
    kind = "remember" if options.remember else "plain"
    if options.client == "app":
        return kind, settings.app_ttl
    return kind, settings.remember_ttl if options.remember else settings.session_ttl
