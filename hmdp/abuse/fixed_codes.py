"""TEST_PHONES: numbers that get no message, and log in with a code that the settings give."""

from datetime import datetime

from hmdp.accounts.queries import Account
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


def with_effective_role(services: Services, account: Account) -> Account:
    """Return the account without admin rights if it has a test phone, whose code is shared."""
    return (
        account._replace(is_admin=False) if services[FixedCodes].lists(account.phone) else account
    )


def refuse_test_admin(services: Services, account: Account, phone: str) -> None:
    """Refuse a test phone on an admin's account, since outsiders know its code."""
    if account.is_admin and services[FixedCodes].lists(phone):
        raise Forbidden("test_phone_admin")


def refuse_test_phone(services: Services, phone: str) -> None:
    """Refuse to give a test phone a credential, which would outlast its shared code."""
    if services[FixedCodes].lists(phone):
        raise Forbidden("test_phone_fixed")
