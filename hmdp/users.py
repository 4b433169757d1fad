"""Users, for an application's own code. Each function needs an application context."""

from dataclasses import replace

from hmdp.abuse.fixed_codes import record_of
from hmdp.accounts import queries as accounts
from hmdp.accounts.queries import Account, UserRecord
from hmdp.accounts.roles import check_roles
from hmdp.admin import moderation, roles
from hmdp.core.errors import InvalidPhone, NotFound
from hmdp.core.phone import normalise
from hmdp.core.services import current_services
from hmdp.core.user_text import checked_icon, checked_nickname
from hmdp.core.visitor import Visitor
from hmdp.login.rules.registration import allow_sign_up, register
from hmdp.me import profile
from hmdp.web import visitor
from hmdp.web.schemas import is_a_yes

__all__ = [
    "UserRecord", "ban", "create", "delete", "find", "get", "grant", "kick",
    "page", "revoke", "set_phone", "sign_up", "unban", "update",
]  # fmt: skip


def get(id: int) -> UserRecord | None:
    account = accounts.by_id(current_services().db, id)
    return _record(account) if account else None


def find(phone: str) -> UserRecord | None:
    """Return the user of a phone in any spelling, or None if it is unknown or not valid."""
    services = current_services()
    try:
        account = accounts.by_phone(services.db, normalise(str(phone), services.settings.regions))
    except InvalidPhone:
        return None
    return _record(account) if account else None


def page(after: int = 0, limit: int = 100, role: str | None = None) -> list[UserRecord]:
    """Return up to `limit` users whose ids follow `after`, or only those with the role."""
    if int(limit) < 1:
        raise ValueError("limit must be at least 1")
    if role is not None:
        check_roles({role})
    return [*map(_record, accounts.page(current_services().db, int(after), int(limit), role))]


def create(phone: str, nick_name: str | None = None) -> UserRecord:
    """Register a phone, also while sign-up is closed. One that has an account keeps it unchanged.

    Raises a Refusal for a phone or nickname that is not valid.
    """
    services = current_services()
    phone = normalise(str(phone), services.settings.regions)
    nick_name = checked_nickname(nick_name) if nick_name else None
    account = accounts.by_phone(services.db, phone)
    return _record(account or register(services, phone, nick_name=nick_name))


def sign_up(phone: str, *, agree: bool = False) -> UserRecord:
    """Return the account of a phone that the visitor has proved, registering it if it is new.

    Raises a Refusal while sign-up is closed, without consent, or for a `before_register` receiver.
    """
    services = current_services()
    phone = normalise(str(phone), services.settings.regions)
    if (account := accounts.by_phone(services.db, phone)) is None:
        allow_sign_up(services, phone, agree=is_a_yes(agree))
        account = register(services, phone, consent_of=visitor())
    return _record(account)


def update(id: int, *, nick_name: str | None = None, icon: str | None = None) -> UserRecord:
    """Change the nickname, the icon or both, and return the user. Every device shows it at once."""
    changes = {} if nick_name is None else {"nick_name": checked_nickname(nick_name)}
    changes |= {} if icon is None else {"icon": checked_icon(icon)}
    return _record(profile.edit(current_services(), _id(id), changes, by_code=_actor()))


def set_phone(id: int, phone: str) -> None:
    """Move the account to a new phone, with no code, and end its sessions."""
    services = current_services()
    new_phone = normalise(str(phone), services.settings.regions)
    moderation.move_account(services, _id(id), _actor(), new_phone=new_phone)


def kick(id: int) -> None:
    """End all of the user's sessions."""
    moderation.kick(current_services(), _id(id), _actor())


def ban(id: int) -> None:
    """End the user's sessions, and refuse their logins."""
    moderation.ban(current_services(), _id(id), _actor())


def unban(id: int) -> None:
    moderation.unban(current_services(), _id(id), _actor())


def delete(id: int) -> None:
    """Delete the account for good, unless a `before_delete` receiver or a foreign key objects."""
    moderation.delete(current_services(), _id(id), _actor())


def grant(id: int, role: str) -> None:
    """Give a role. `admin` and `support` work from the next login, and any other at once."""
    roles.grant(current_services(), _id(id), _actor(), role=role)


def revoke(id: int, role: str) -> None:
    """Take a role away. For any role but `admin`, this ends the user's sessions."""
    roles.revoke(current_services(), _id(id), _actor(), role=role)


def _id(given: object) -> int:
    """Return an id that may be a form's text as a number, or raise NotFound."""
    if not accounts.ID_FORM.fullmatch(str(given)):
        raise NotFound("no_such_user")
    return int(str(given))


def _actor() -> Visitor:
    """Return whom the audit trail names: the request's user, or else the application."""
    actor = visitor()
    name = f"user:{actor.user_id}" if actor.is_logged_in else "application"
    return replace(actor, name=actor.name or name)


def _record(account: Account) -> UserRecord:
    return record_of(current_services(), account)
