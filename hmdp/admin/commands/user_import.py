"""`users import`, which reads a CSV file as a spreadsheet saves it."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice
from pathlib import Path

import click

from hmdp.admin.import_users import Result, Row, import_users
from hmdp.core.commands import print_table, with_services
from hmdp.core.errors import InvalidPhone, Refusal
from hmdp.core.files import read_text
from hmdp.core.phone import LONGEST_INPUT, mask
from hmdp.core.services import Services
from hmdp.core.user_text import printable

_PROGRESS_EVERY, _PREVIEWED = 5000, 10
_PHONE_HEADINGS = ("phone", "手机号", "手机号码")
_NICKNAME_HEADINGS = ("nickname", "昵称")
_HEADINGS = frozenset(_PHONE_HEADINGS + _NICKNAME_HEADINGS)
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # rows; a title and notes may come first


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check the file, and write nothing.")
@with_services
def import_file(services: Services, file: Path, dry_run: bool) -> None:
    """Register the users in a CSV file. Exits 1 if it refused a row.

    FILE has a column headed phone or 手机号, and may have one headed nickName or 昵称.
    """
    rows = read_rows(file)
    counts: Counter[Result] = Counter()
    preview: list[Row] = []
    for done, (row, outcome) in enumerate(import_users(services, rows, dry_run=dry_run), 1):
        if isinstance(outcome, Refusal):
            cell = row.phone if isinstance(outcome, InvalidPhone) else row.nick_name
            click.echo(f'Row {row.number}, "{printable(cell[:LONGEST_INPUT])}": {outcome}')
        else:
            counts[outcome] += 1
            if outcome is Result.NEW and len(preview) < _PREVIEWED:
                preview.append(row)
        if done % _PROGRESS_EVERY == 0 or done == len(rows):
            click.echo(f"{done} of {len(rows)} rows", err=True)
    if dry_run and preview:
        shown = ((mask(row.phone), row.nick_name or "-") for row in preview)
        print_table(("FIRST NEW PHONES", "NICKNAME"), shown)
    refused = len(rows) - counts.total()
    click.echo(
        f"{'Would import' if dry_run else 'Imported'}: {counts[Result.NEW]}. "
        f"Already there: {counts[Result.KNOWN]}. Refused: {refused}."
    )
    if refused:
        raise SystemExit(1)


def read_rows(file: Path) -> list[Row]:
    """Read the whole file first, so that one which is broken further down imports nothing."""
    text = read_text(file)
    if text is None:
        raise click.ClickException(
            "This is not a CSV file in UTF-8, UTF-16 or GBK. In Excel, save it as CSV UTF-8."
        )
    delimiter, header_number, headings = _find_header(text)
    phone_at, nickname_at = (_column(headings, n) for n in (_PHONE_HEADINGS, _NICKNAME_HEADINGS))
    if nickname_at is None:
        click.echo("No column is headed nickName or 昵称, so nicknames will be made up.", err=True)
    rows, number = [], 0
    try:
        for number, cells in enumerate(_reader(text, delimiter), 1):
            if number <= header_number or not "".join(cells).strip():
                continue
            if "".join(cells[len(headings) :]).strip():
                raise click.ClickException(
                    f"Row {number} has more cells than the header, so nothing was imported. "
                    f"Put text that holds {delimiter!r} in double quotes."
                )
            rows.append(Row(number, _cell(cells, phone_at), _cell(cells, nickname_at)))
    except csv.Error as error:
        raise click.ClickException(
            f"Row {number + 1} is not valid CSV ({error}), so nothing was imported. "
            "Look for a double quote that is not closed."
        ) from None
    return rows


def _reader(text: str, delimiter: str) -> Iterator[list[str]]:
    # Without `strict`, one open quote would silently swallow all the rows after it.
    lines = StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """Return the delimiter, number and cells of the row that is most like a header."""
    found = []
    for delimiter in _DELIMITERS:
        with suppress(csv.Error):
            for number, cells in enumerate(islice(_reader(text, delimiter), _HEADER_WITHIN), 1):
                headings = list(map(_plain, cells))
                if any(heading in _PHONE_HEADINGS for heading in headings):
                    found.append((delimiter, number, headings))
    if not found:
        raise click.ClickException(
            f"No column is headed phone or 手机号 in the first {_HEADER_WITHIN} rows."
        )
    return max(found, key=lambda header: (len(_HEADINGS.intersection(header[2])), len(header[2])))


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading)).lower()


def _column(headings: list[str], names: tuple[str, ...]) -> int | None:
    columns = [index for index, heading in enumerate(headings) if heading in names]
    if len(columns) > 1:
        raise click.ClickException(f"Two columns are headed {' or '.join(names)}. Rename one.")
    return columns[0] if columns else None


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""
