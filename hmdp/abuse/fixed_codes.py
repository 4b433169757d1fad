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
        """Also after its last day: whoever had the code may have set a password."""
        return phone in self.by_phone

    def current(self, phone: str) -> tuple[str, int] | None:
        """The code, and the seconds until the end of its last day."""
        if (entry := self.by_phone.get(phone)) is None:
            return None
        last_moment = datetime.combine(entry.last_day, datetime.max.time())
        left = (last_moment - datetime.now()).total_seconds()
        return (entry.code, max(1, int(left))) if left > 0 else None


def with_effective_role(services: Services, account: Account) -> Account:
    """A test phone's code is shared with outsiders, so its account is never an admin."""
    return (
        account._replace(is_admin=False) if services[FixedCodes].lists(account.phone) else account
    )


def refuse_test_admin(services: Services, account: Account, phone: str) -> None:
    """Whoever has a test phone's code must not make an admin's account their own."""
    if account.is_admin and services[FixedCodes].lists(phone):
        raise Forbidden("test_phone_admin")


def refuse_test_phone(services: Services, phone: str) -> None:
    """Whoever has a test phone's code must not get a way in that outlasts the code."""
    if services[FixedCodes].lists(phone):
        raise Forbidden("test_phone_fixed")
