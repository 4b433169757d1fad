"""Users, for an application's own code. Each function needs an application context."""

from hmdp.abuse.fixed_codes import with_effective_role
from hmdp.accounts import queries as accounts
from hmdp.accounts.queries import Account, UserRecord
from hmdp.core.errors import InvalidPhone
from hmdp.core.phone import normalise
from hmdp.core.services import current_services
from hmdp.core.user_text import checked_nickname
from hmdp.login.rules.registration import allow_sign_up, register
from hmdp.web import visitor
from hmdp.web.schemas import is_a_yes

__all__ = ["UserRecord", "create", "find", "get", "sign_up"]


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


def _record(account: Account) -> UserRecord:
    return with_effective_role(current_services(), account).record
