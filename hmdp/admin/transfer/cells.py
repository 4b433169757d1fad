"""The values of a user's row, as `users export` writes them and `users import` reads them."""

import re
import time
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from hmdp.accounts.hash_formats import check_importable
from hmdp.accounts.queries import ID_FORM
from hmdp.accounts.roles import check_roles
from hmdp.core.errors import InvalidPhone, InvalidRequest, Refusal
from hmdp.core.phone import from_spreadsheet, is_placeholder, normalise
from hmdp.core.settings import DAY
from hmdp.core.user_text import LONGEST_ICON, LONGEST_NICKNAME, checked_icon, checked_nickname

COLUMNS = ("id", "phone", "nickName", "icon", "createdAt", "banned", "roles", "passwordHash")
_FORMULA = r"""['"\s]*[=+@＝＋＠－-]"""
_STARTS_A_FORMULA = re.compile(_FORMULA)
# Where Excel expects semicolons, it ignores our quotes, and begins a new cell at each of these.
_INNER_FORMULA = re.compile(rf"(?<=[;\t\r\n])(?={_FORMULA})")
_INNER_MARK = re.compile(rf"(?<=[;\t\r\n])'(?={_FORMULA})")
_YEAR_FIRST = re.compile(
    r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)日?"
    r"(?:[ T]*(?<!\d)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
)
_OTHER_ISO = re.compile(r"\d{4}-?\d\d-?\d\d(T[\d:.,]+(Z|[+-][\d:]+)?)?")
_HIGHEST_ID = 8 * 10**18  # which leaves room for the users who follow
_BANNED = {"true": True, "1": True, "false": False, "0": False, "": False}


class NewUser(NamedTuple):
    phone: str
    nick_name: str | None = None  # None gets a random one
    id: int | None = None
    icon: str = ""
    created_at: int | None = None
    banned: bool = False
    roles: frozenset[str] = frozenset()
    password: str = ""


class Text(NamedTuple):
    """A column of free text, in which a leading apostrophe can mark the rest as literal.

    Only a text that would be a formula, or that `clean` would not return unchanged, has the mark.
    """

    clean: Callable[[str], str | None]
    longest: int

    def write(self, text: str) -> str:
        return ("'" if self._needs_the_mark(text) else "") + _INNER_FORMULA.sub("'", text)

    def read(self, cell: str) -> str | None:
        text = _INNER_MARK.sub("", cell)
        return text[1:] if self._is_marked(text) else self.clean(text)

    def _is_marked(self, text: str) -> bool:
        fits = len(text) <= self.longest + 1
        return fits and text.startswith("'") and self._needs_the_mark(text[1:])

    def _needs_the_mark(self, text: str) -> bool:
        if _STARTS_A_FORMULA.match(text) or self._is_marked(text):
            return True
        with suppress(Refusal):
            return self.clean(text) != text
        return True


def _nickname(cell: str) -> str | None:
    return checked_nickname(cell) if cell.strip() else None


NICKNAME, ICON = Text(_nickname, LONGEST_NICKNAME), Text(checked_icon, LONGEST_ICON)
AS_IT_IS = Text(str.strip, 512)


def read_user(cells: Mapping[str, str], regions: Sequence[str], *, full: bool) -> NewUser:
    """Return the user in a row's cells, or raise a Refusal whose `field` names the column."""
    values: dict[str, Any] = {}
    for column, cell in cells.items():
        try:
            if column == "phone":
                values["phone"] = _phone(cell, regions, full)
            else:
                name, read = _READERS[column] if full else ("nick_name", _nickname)
                values[name] = read(cell)
        except (InvalidPhone, InvalidRequest) as refusal:
            refusal.field = column
            raise
    return NewUser(**values)


def highest_id(rows: Iterable[Mapping[str, str]]) -> int:
    """Return the highest id, or 0. A refused row's counts too, since that row may be corrected."""
    highest = 0
    for cells in rows:
        with suppress(InvalidRequest):
            highest = max(highest, _id(cells.get("id", "")) or 0)
    return highest


def _phone(cell: str, regions: Sequence[str], may_be_a_placeholder: bool) -> str:
    text = from_spreadsheet(cell)
    return text if may_be_a_placeholder and is_placeholder(text) else normalise(text, regions)


def _id(cell: str) -> int | None:
    text = _plain(cell).removeprefix("'").removesuffix(".0")
    if text and not (ID_FORM.fullmatch(text) and 0 < int(text) <= _HIGHEST_ID):
        raise InvalidRequest("bad_id")
    return int(text) if text else None


def _created_at(cell: str) -> int | None:
    if not (text := _plain(cell)):
        return None
    if parts := _YEAR_FIRST.fullmatch(text):
        *numbers, zone = parts.groups("")
        text = "{:0>4}-{:0>2}-{:0>2}T{:0>2}:{:0>2}:{:0>2}".format(*numbers) + zone.replace(
            "UTC", "Z"
        )
    elif not _OTHER_ISO.fullmatch(text):
        raise InvalidRequest("bad_createdAt")
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidRequest("no_such_date") from None
    # MySQL's TIMESTAMP holds nothing earlier.
    if not 1970 <= moment.year < 3000 or not 0 < moment.timestamp() < time.time() + DAY:
        raise InvalidRequest("date_out_of_range")
    return int(moment.timestamp())


def _banned(cell: str) -> bool:
    if (banned := _BANNED.get(_plain(cell).lower())) is None:
        raise InvalidRequest("bad_banned")
    return banned


def _roles(cell: str) -> frozenset[str]:
    if re.search("[,;、]", text := _plain(cell)):
        raise InvalidRequest("bad_roles")
    check_roles(roles := frozenset(text.split()))
    return roles


def _password(cell: str) -> str:
    stored = AS_IT_IS.read(cell) or ""
    if re.fullmatch("(![A-Za-z0-9]{40})?", stored):  # as Django marks a user who has no password
        return ""
    check_importable(stored)
    return stored


def _plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).split())


_READERS: dict[str, tuple[str, Callable[[str], object]]] = {
    "id": ("id", _id),
    "nickName": ("nick_name", NICKNAME.read),
    "icon": ("icon", ICON.read),
    "createdAt": ("created_at", _created_at),
    "banned": ("banned", _banned),
    "roles": ("roles", _roles),
    "passwordHash": ("password", _password),
}
