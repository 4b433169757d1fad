"""The one phone normaliser, used for every read and write."""

import re
import unicodedata
from collections.abc import Sequence

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberFormat, PhoneNumberType

from hmdp.errors import InvalidPhone

LONGEST_INPUT = 64
_CHINA = 86
# libphonenumber would read letters as keypad digits, and accept extensions.
_DIALABLE = re.compile(r"\(?\+?\(?[0-9][0-9().-]*")
# The tutorial accepts a few ranges that libphonenumber does not; their owners must still get in.
_TUTORIAL_MOBILE = re.compile(r"1([38][0-9]|4[579]|5[0-35-9]|66|7[0135678]|9[89])[0-9]{8}")
_MOBILE_TYPES = (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE_OR_MOBILE)


def clean_digits(typed: str) -> str:
    """Undo what keyboards and clipboards do to a number: width, spaces, marks and dashes."""
    return "".join(map(_plain, unicodedata.normalize("NFKC", typed)))


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace() or category == "Cf":
        return ""
    if category == "Pd" or character == "\N{MINUS SIGN}":
        return "-"
    return str(unicodedata.decimal(character, character))


def normalise(typed: str, regions: Sequence[str]) -> str:
    """Return 11 digits for mainland China and E.164 otherwise, or raise InvalidPhone."""
    if len(typed) > LONGEST_INPUT or not _DIALABLE.fullmatch(text := clean_digits(typed)):
        raise InvalidPhone
    number = _parse_mobile(text, regions[0])
    if number is None and typed.startswith(" "):
        # A "+" that was not URL-encoded arrives as a space.
        number = _parse_mobile(f"+{text}", regions[0])
    if number is None:
        raise InvalidPhone
    mainland = number.country_code == _CHINA
    if ("CN" if mainland else phonenumbers.region_code_for_number(number)) not in regions:
        raise InvalidPhone("unsupported_region")
    if mainland:
        return str(number.national_number)
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def _parse_mobile(text: str, region: str) -> PhoneNumber | None:
    try:
        number = phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None
    national = phonenumbers.national_significant_number(number)
    if number.country_code == _CHINA and _TUTORIAL_MOBILE.fullmatch(national):
        return number
    return number if phonenumbers.number_type(number) in _MOBILE_TYPES else None


def to_e164(phone: str) -> str:
    return phone if phone.startswith("+") else f"+{_CHINA}{phone}"


def is_mainland(phone: str) -> bool:
    return to_e164(phone).startswith(f"+{_CHINA}")


def mask(phone: str) -> str:
    """`138****8000`. At least four digits are hidden, however short the number."""
    shown = phone.removeprefix(f"+{_CHINA}")
    tail = 4 if len(shown) >= 11 else 2
    return f"{shown[:3]}****{shown[-tail:]}"
