"""Read a CSV file of users as a spreadsheet saves it, and find its columns by their headings."""

import csv
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from click import ClickException

from hmdp.admin.transfer.cells import COLUMNS
from hmdp.core.files import read_text
from hmdp.core.user_text import printable

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # rows; a title and notes may come first
# A file with one of these phone headings is read by these alone, whatever else it has.
_EXACT = {"phone": ("phone", "手机号", "手机号码"), "nickName": ("nickname", "昵称")}
_USUAL = {
    "phone": (
        "(用户|会员|客户|患者|联系|聯絡|移动|行動)?(手机|手機|电话|電話)(号码?|號碼?)?|联系方式"
        "|(mobile|cell|(mobile|cell|tele)?phone|tel)(number|num|no)?|contactnumber"
    ),
    "nickName": "nickname|(用户|会员)?(昵称|暱稱)",
    "id": "(user|用户)?id",
    "icon": "icon|头像",
    "createdAt": "createdat|createtime|创建时间|注册时间",
    "banned": "(is)?(banned|disabled)|(是否|已)?(封禁|禁用)",
    "roles": "roles?|角色",
    "passwordHash": "passwordhash|密码哈希",
}
_REMARK = re.compile(r"[(\[【].*[)\]】]")  # as in 手机号（必填）
_A_PHONE = re.compile(r"'?\+?(\d[ -]?){10,15}")  # a row that has one is data
ColumnOf = Callable[[str], str | None]


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]  # by the names in COLUMNS


class Header(NamedTuple):
    delimiter: str
    number: int
    headings: list[str]


class Sheet(NamedTuple):
    rows: list[Row]
    read: dict[str, str]  # the heading of each column that was read
    ignored: list[str]  # the other headings


def read_sheet(file: Path, *, full: bool, phone_column: str | None) -> Sheet:
    """Read the whole file first, so that one which is broken further down imports nothing."""
    text = read_text(file)
    if text is None:
        raise ClickException(
            "This is not a CSV file in UTF-8, UTF-16 or GBK. In Excel, save it as CSV UTF-8."
        )
    header, column_of = _recognise(text, full, phone_column)
    places = _places(header.headings, column_of, COLUMNS if full else _EXACT)
    rows, unread = [], set(range(len(header.headings))) - set(places.values())
    ignored = {at for at in unread if header.headings[at].strip()}
    for number, cells in _rows_below(header, text):
        rows.append(Row(number, {column: cells[at] for column, at in places.items()}))
        ignored.update(at for at in unread if cells[at].strip())
    names = [printable(each.strip()) or f"column {n}" for n, each in enumerate(header.headings, 1)]
    read = {column: names[at] for column, at in places.items()}
    return Sheet(rows, read, [names[at] for at in sorted(ignored)])


def _recognise(text: str, full: bool, phone_column: str | None) -> tuple[Header, ColumnOf]:
    """Return the header, and the function that gives the column for each of its headings."""

    def exact(heading: str) -> str | None:
        found = next((name for name, own in _EXACT.items() if _plain(heading) in own), None)
        return found or (other_than_phone(heading) if full else None)

    def chosen(heading: str) -> str | None:
        is_chosen = _plain(heading) and _plain(heading) == _plain(phone_column or "")
        return "phone" if is_chosen else other_than_phone(heading)

    def other_than_phone(heading: str) -> str | None:
        return None if (column := _usual(heading)) == "phone" else column

    for column_of in (exact, _usual) if phone_column is None else (chosen,):
        if header := _find_header(text, column_of):
            return header, column_of
    wanted = "phone or 手机号" if phone_column is None else printable(phone_column)
    raise ClickException(
        f"No column is headed {wanted} in the first {_HEADER_WITHIN} rows. "
        "Give the heading of the phones with --phone-column."
    )


def _usual(heading: str) -> str | None:
    plain = _plain(_REMARK.sub("", unicodedata.normalize("NFKC", heading[:100])))
    return next((name for name, pattern in _USUAL.items() if re.fullmatch(pattern, plain)), None)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading)).lower()


def _find_header(text: str, column_of: ColumnOf) -> Header | None:
    """Return the first row with the phones' heading and another of ours, or else the widest."""
    found = []
    for delimiter in _DELIMITERS:
        with suppress(csv.Error):
            for number, cells in enumerate(islice(_reader(text, delimiter), _HEADER_WITHIN), 1):
                columns = set(map(column_of, cells)) - {None}
                if "phone" in columns and not any(map(_A_PHONE.fullmatch, map(str.strip, cells))):
                    rank = (True, -number) if len(columns) > 1 else (False, len(cells))
                    found.append((rank, Header(delimiter, number, cells)))
    return max(found, key=lambda each: each[0])[1] if found else None


def _places(headings: list[str], column_of: ColumnOf, wanted: Collection[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for at, heading in enumerate(headings):
        column = column_of(heading) or ""
        if column in wanted and places.setdefault(column, at) != at:
            both = headings[places[column]].strip(), heading.strip()
            can_choose = column == "phone" and _plain(both[0]) != _plain(both[1])
            raise ClickException(
                f"Two columns could hold {column}: {printable(' and '.join(both))}. "
                + ("Choose one with --phone-column." if can_choose else "Rename one.")
            )
    return {"phone": places["phone"]} | places  # so that a row's phone is judged first


def _rows_below(header: Header, text: str) -> Iterator[tuple[int, list[str]]]:
    number, width = 0, len(header.headings)
    try:
        for number, cells in enumerate(_reader(text, header.delimiter), 1):
            if number <= header.number or not "".join(cells).strip():
                continue
            if "".join(cells[width:]).strip():
                raise ClickException(
                    f"Row {number} has more cells than the header, so nothing was imported. "
                    f"Put text that holds {header.delimiter!r} in double quotes."
                )
            yield number, cells + [""] * (width - len(cells))
    except csv.Error as error:
        raise ClickException(
            f"Row {number + 1} is not valid CSV ({error}), so nothing was imported. "
            "Look for a double quote that is not closed."
        ) from None


def _reader(text: str, delimiter: str) -> Iterator[list[str]]:
    # Without `strict`, one open quote would silently swallow all the rows after it.
    lines = StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
