"""TEST_PHONES: numbers that get no message, and log in with a code that the settings give."""

from datetime import datetime

from hmdp.accounts.queries import Account, UserRecord
from hmdp.accounts.roles import PRIVILEGED, as_text
from hmdp.core.errors import Forbidden, InvalidPhone
from hmdp.core.phone import normalise
from hmdp.core.services import Services
from hmdp.core.settings import Settings, SettingsError
from hmdp.core.settings.types import FixedCode


class FixedCodes:
    def __init__(self, settings: Settings) -> None:
        self.by_phone: dict[str, FixedCode] = {}
        for place, entry in enumerate(settings.test_phones, 1):
            try:
                phone = normalise(entry.phone, settings.regions)
            except InvalidPhone as refusal:
                raise SettingsError(f"Bad setting TEST_PHONES, entry {place}: {refusal}") from None
            if self.by_phone.setdefault(phone, entry) is not entry:
                raise SettingsError(f"Bad setting TEST_PHONES: entry {place} repeats a phone.")

    def lists(self, phone: str) -> bool:
        """Return whether it is a test phone, even an expired one, which may have a password."""
        return phone in self.by_phone

    def current(self, phone: str) -> tuple[str, int] | None:
        """Return the phone's code and the seconds until it expires, if it has one now."""
        if (entry := self.by_phone.get(phone)) is None:
            return None
        last_moment = datetime.combine(entry.last_day, datetime.max.time())
        left = (last_moment - datetime.now()).total_seconds()
        return (entry.code, max(1, int(left))) if left > 0 else None


def with_effective_roles(services: Services, account: Account) -> Account:
    """Return a test phone's account without `admin` and `support`, since its code is shared."""
    if not services[FixedCodes].lists(account.phone):
        return account
    return account._replace(is_admin=False, role_names=as_text(account.roles - PRIVILEGED))


def record_of(services: Services, account: Account) -> UserRecord:
    """Return what an application's code is told of the account."""
    return with_effective_roles(services, account).record


def refuse_test_admin(services: Services, account: Account, phone: str) -> None:
    """Refuse a test phone on an account with `admin` or `support`. Outsiders know its code."""
    if account.is_privileged and services[FixedCodes].lists(phone):
        raise Forbidden("test_phone_admin")


def refuse_test_phone(services: Services, phone: str) -> None:
    """Refuse to give a test phone a credential, which would outlast its shared code."""
    if services[FixedCodes].lists(phone):
        raise Forbidden("test_phone_fixed")
