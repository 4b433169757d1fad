"""The one phone normaliser, used for every read and write."""

import re
import secrets
import string
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import phonenumbers
from phonenumbers import (
    CountryCodeSource,
    PhoneNumber,
    PhoneNumberFormat,
    PhoneNumberType,
    ValidationResult,
)

from hmdp.core.errors import InvalidPhone, UnsupportedRegion
from hmdp.core.texts import narrow_to_wide
from hmdp.core.user_text import draws_nothing

LONGEST_INPUT = 64
PLACEHOLDER_FORM = "x[a-z]{10}"  # as long as the tutorial's column
_CHINA, _MEXICO, _ARGENTINA = 86, 52, 54
# libphonenumber would read letters as keypad digits, and accept extensions.
_DIALABLE = re.compile(r"\(?\+?\(?[0-9][0-9().-]*")
# The tutorial accepts a few ranges that libphonenumber does not; their owners must still get in.
_TUTORIAL_MOBILE = re.compile(r"1([38][0-9]|4[579]|5[0-35-9]|66|7[0135678]|9[89])[0-9]{8}")
_MAINLAND = {"en": "Mainland China", "zh": "中国大陆"}  # clearer than "China" beside +852
_MAINLAND_LANDLINE = re.compile(r"\(?0(10|[2-9])")
_SCIENTIFIC = re.compile(r"[+-]?[0-9]([.,][0-9]+)?[Ee]\+?[0-9]+")
_FORMATTED_NUMBER = re.compile(r"([0-9]{8,}|[0-9]{1,3}(?:[,.'][0-9]{3}){3,})(?:[.,]00?)?")
_DIAL_CODES = frozenset(f"+{code}" for code in phonenumbers.COUNTRY_CODE_TO_REGION_CODE)
_MOBILE_TYPES = (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE_OR_MOBILE)
_BY_LENGTH = {
    ValidationResult.TOO_SHORT: "short_phone",
    ValidationResult.IS_POSSIBLE_LOCAL_ONLY: "short_phone",
    ValidationResult.TOO_LONG: "long_phone",
}


def clean_digits(typed: str) -> str:
    """Remove spaces and invisible characters, and turn digits and dashes into ASCII."""
    return "".join(map(_plain, unicodedata.normalize("NFKC", typed)))


def _plain(character: str) -> str:
    if draws_nothing(character):
        return ""
    if unicodedata.category(character) == "Pd" or character == "\N{MINUS SIGN}":
        return "-"
    return str(unicodedata.decimal(character, character))


def from_spreadsheet(cell: str) -> str:
    """Undo a spreadsheet's number formats, and the quotes that people add to avoid them."""
    if len(cell) > LONGEST_INPUT:
        raise InvalidPhone
    text = clean_digits(cell).strip("='\"‘’")
    if _SCIENTIFIC.fullmatch(text):
        raise InvalidPhone("rounded_phone")
    number = _FORMATTED_NUMBER.fullmatch(text)
    return re.sub("[,.']", "", number[1]) if number else text


def normalise(typed: str, regions: Sequence[str]) -> str:
    """Return 11 digits for mainland China and E.164 otherwise, or raise InvalidPhone."""
    if regions[0] == "CN" and typed.isascii() and _TUTORIAL_MOBILE.fullmatch(typed):
        return typed  # the usual case, which skips the slow parser
    if len(typed) > LONGEST_INPUT:
        raise InvalidPhone
    if not _DIALABLE.fullmatch(text := clean_digits(typed)):
        raise InvalidPhone(advice=None if text else "no_phone")
    number = _parse_mobile(text, regions[0])
    if number is None and typed.startswith(" "):
        # A "+" that was not URL-encoded arrives as a space.
        number = _parse_mobile(f"+{text}", regions[0])
    if number is None:
        raise _why_not(text, regions)
    mainland = number.country_code == _CHINA
    check_region("CN" if mainland else phonenumbers.region_code_for_number(number), regions)
    if mainland:
        return str(number.national_number)
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def is_phone(typed: str, regions: Sequence[str]) -> bool:
    try:
        return bool(normalise(typed, regions))
    except InvalidPhone:
        return False


def check_region(region: str | None, regions: Sequence[str]) -> None:
    if region not in regions:
        known = region if region in phonenumbers.SUPPORTED_REGIONS else None
        raise UnsupportedRegion(known, accepted=partial(name_regions, regions))


def region_name(region: str, language: str) -> str:
    """Return a name such as "Japan". It is in English if Babel does not know the language."""
    from babel import Locale, UnknownLocaleError  # only some pages need it

    for tag in (*narrow_to_wide(language), "en"):
        with suppress(UnknownLocaleError, ValueError):
            name = Locale.parse(tag, sep="-").territories.get(region, region)
            return _MAINLAND.get(tag, name) if region == "CN" else str(name)
    return region


def name_regions(regions: Sequence[str], language: str) -> str:
    """Return text such as "China (+86), Japan (+81)"."""
    codes = {region: phonenumbers.country_code_for_region(region) for region in regions}
    return ", ".join(f"{region_name(region, language)} (+{code})" for region, code in codes.items())


def _why_not(text: str, regions: Sequence[str]) -> InvalidPhone:
    """Return the refusal for a bad number, with advice if its digits show what is wrong."""
    for region in regions[1:]:
        number = _parse_mobile(text, region)
        if number and phonenumbers.region_code_for_number(number) == region:
            chosen, likely = (partial(name_regions, [each]) for each in (regions[0], region))
            return InvalidPhone(advice="foreign_phone", chosen=chosen, likely=likely)
    try:
        number = phonenumbers.parse(text, regions[0])
    except phonenumbers.NumberParseException:
        return InvalidPhone(advice="short_phone" if len(text) < 3 else None)
    has_an_area_code = number.country_code == _CHINA and _MAINLAND_LANDLINE.match(text)
    if has_an_area_code or phonenumbers.is_valid_number(number):
        return InvalidPhone(advice="landline_phone")
    length = phonenumbers.is_possible_number_for_type_with_reason(number, PhoneNumberType.MOBILE)
    return InvalidPhone(advice=_BY_LENGTH.get(length))


def _parse_mobile(text: str, region: str) -> PhoneNumber | None:
    try:
        number = phonenumbers.parse(text, region, keep_raw_input=True)
    except phonenumbers.NumberParseException:
        return None
    national = phonenumbers.national_significant_number(number)
    if number.country_code == _CHINA and _TUTORIAL_MOBILE.fullmatch(national):
        return number
    spellings = (number, _as_a_mobile(number, national))
    return next((s for s in spellings if s and phonenumbers.number_type(s) in _MOBILE_TYPES), None)


def _as_a_mobile(number: PhoneNumber, national: str) -> PhoneNumber | None:
    """Correct a common Argentine or Mexican spelling that libphonenumber rejects."""
    if number.country_code == _ARGENTINA and len(national) == 10:
        return PhoneNumber(_ARGENTINA, int(f"9{national}"))  # the 9 is dialled only from abroad
    if number.country_code == _MEXICO:
        # Prefixes that were dropped in 2019. With no 52 before it, a 1 begins a US number.
        has_52 = number.country_code_source != CountryCodeSource.FROM_DEFAULT_COUNTRY
        if national[:-10] in ("044", "045", "01") or (has_52 and national[:-10] == "1"):
            return PhoneNumber(_MEXICO, int(national[-10:]))
    return None


def placeholder() -> str:
    """Return a `phone` for an account that has none. Nobody can dial it or log in with it."""
    return "x" + "".join(secrets.choice(string.ascii_lowercase) for _ in range(10))


def is_placeholder(phone: str) -> bool:
    return bool(re.fullmatch(PLACEHOLDER_FORM, phone))


def to_e164(phone: str) -> str:
    return phone if phone.startswith("+") else f"+{_CHINA}{phone}"


def spell_out(phone: str) -> str:
    """Format a phone for a person to check, as in `+86 138 0013 8000`."""
    number = phonenumbers.parse(to_e164(phone))
    return phonenumbers.format_number(number, PhoneNumberFormat.INTERNATIONAL)


def is_mainland(phone: str) -> bool:
    return to_e164(phone).startswith(f"+{_CHINA}")


def mask(phone: str) -> str:
    """Return `138****8000` or `+852****4567`. Four digits are hidden even in a short number."""
    if is_placeholder(phone):
        return phone
    shown = phone.removeprefix(f"+{_CHINA}")
    head = next((shown[:n] for n in (2, 3, 4) if shown[:n] in _DIAL_CODES), shown[:3])
    rest = shown.removeprefix(head)
    return f"{head}****{rest[4:][-4:]}"
