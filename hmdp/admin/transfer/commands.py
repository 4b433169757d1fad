"""`users import` and `users export`"""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkstemp
from typing import IO

import click

from hmdp.accounts.roles import PRIVILEGED
from hmdp.admin.transfer.cells import NewUser, highest_id, read_user
from hmdp.admin.transfer.csv_file import Row, Sheet, read_sheet
from hmdp.admin.transfer.export_users import Omissions, export_users
from hmdp.admin.transfer.import_users import Known, import_users
from hmdp.admin.transfer.queries import reserve_ids
from hmdp.core.commands import local_time, print_table, with_services
from hmdp.core.errors import InvalidPhone, InvalidRequest, Refusal
from hmdp.core.phone import LONGEST_INPUT, mask
from hmdp.core.services import Services
from hmdp.core.user_text import printable

_PROGRESS_EVERY, _PREVIEWED = 5000, 10


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check the file, and write nothing.")
@click.option("--full", is_flag=True, help="Keep ids, creation times, bans, roles and passwords.")
@click.option("--phone-column", metavar="HEADING", help="The heading of the phones.")
@with_services
def import_file(
    services: Services, file: Path, dry_run: bool, full: bool, phone_column: str | None
) -> None:
    """Register the users in a CSV file. Exits 1 if it refused a row.

    FILE has a column with a heading such as phone or 手机号, and may have one headed nickName or
    昵称. With --full it may also have id, icon, createdAt, banned, roles and passwordHash.
    """
    sheet = read_sheet(file, full=full, phone_column=phone_column)
    _describe(sheet, full)
    rows, users = {row.number: row for row in sheet.rows}, dict[int, NewUser]()
    for done, row in enumerate(sheet.rows, 1):
        try:
            users[row.number] = read_user(row.cells, services.settings.regions, full=full)
        except (InvalidPhone, InvalidRequest) as refusal:
            _report(row, refusal)
        if done % (10 * _PROGRESS_EVERY) == 0:
            click.echo(f"{done} rows checked", err=True)
    if users and not dry_run and (highest := highest_id(row.cells for row in sheet.rows)):
        reserve_ids(services.db, highest)
    counts: Counter[str] = Counter(refused=len(rows) - len(users))
    preview: list[NewUser] = []
    for number, outcome in import_users(services, users, dry_run=dry_run):
        counts[_account_for(rows[number], users[number], outcome)] += 1
        if outcome is None and len(preview) < _PREVIEWED:
            preview.append(users[number])
        if counts.total() % _PROGRESS_EVERY == 0 or counts.total() == len(rows):
            click.echo(f"{counts.total()} of {len(rows)} rows", err=True)
    if dry_run and preview:
        _show(preview, full)
    click.echo(
        f"{'Would import' if dry_run else 'Imported'}: {counts['new']}. "
        f"Already there: {counts['known']}. Refused: {counts['refused']}."
    )
    if counts["refused"]:
        raise SystemExit(1)


def _describe(sheet: Sheet, full: bool) -> None:
    notes = [f"The phones are read from the column {sheet.read['phone']}."]
    if "nickName" not in sheet.read:
        notes.append("No column is headed nickName or 昵称, so nicknames will be made up.")
    if sheet.ignored:
        notes.append(f"These columns are ignored: {', '.join(sheet.ignored)}.")
    if sheet.ignored and not full:
        notes.append("To keep more than phones and nicknames, see --full in --help.")
    click.echo("\n".join(notes), err=True)


def _show(users: list[NewUser], full: bool) -> None:
    header = "FIRST NEW PHONES", "NICKNAME", "ID", "CREATED", "BANNED", "ROLES", "PASSWORD"
    rows = (
        (
            mask(u.phone), u.nick_name or "-", u.id or "-", local_time(u.created_at or 0),
            "yes" if u.banned else "-", ",".join(sorted(u.roles - PRIVILEGED)) or "-",
            "yes" if u.password else "-",
        )[: None if full else 2]
        for u in users
    )  # fmt: skip
    print_table(header[: None if full else 2], rows)


def _account_for(row: Row, user: NewUser, outcome: Known | Refusal | None) -> str:
    """Say what the operator must know of a row, and return the count that it belongs to."""
    if isinstance(outcome, Refusal):
        _report(row, outcome)
        return "refused"
    if outcome is None and (left_out := " and ".join(sorted(user.roles & PRIVILEGED))):
        click.echo(
            f"Row {row.number}: The role {left_out} is left out. Give it with `users grant`."
        )
    if outcome and outcome.first_row:
        click.echo(f"Row {row.number} repeats the phone of row {outcome.first_row}.", err=True)
    if outcome and user.banned and not outcome.is_banned:
        click.echo(f"Row {row.number}: This phone has an account already, which is not banned.")
    return "new" if outcome is None else "known"


def _report(row: Row, refusal: Refusal) -> None:
    column = refusal.field or "nickName"
    # A cell that is not a known hash may be the password itself.
    cell = row.cells.get("phone" if column == "passwordHash" else column, "")
    click.echo(f'Row {row.number}, "{printable(cell[:LONGEST_INPUT])}": {refusal}')


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--passwords", is_flag=True, help="Add the column passwordHash.")
@with_services
def export_file(services: Services, file: Path, passwords: bool) -> None:
    """Write every user to a CSV file, which only you can read."""
    omitted = {what: count() for what, count in services[Omissions].items()}
    written = 0
    try:
        with _private_replacement(file) as output:
            for written in export_users(services, output, passwords=passwords):
                if written % _PROGRESS_EVERY == 0:
                    click.echo(f"{written} users", err=True)
            click.echo(f"{written} users in all", err=True)
    except OSError as error:
        raise click.ClickException(f"Cannot write {file}: {error.strerror}") from None
    click.echo(f"Exported: {written}.")
    for what, count in omitted.items():
        click.echo(f"Accounts with {what}, which the file does not hold: {count}.")


@contextmanager
def _private_replacement(file: Path) -> Iterator[IO[str]]:
    """Yield a new file that only its owner can read. It gets that name once it is whole."""
    if file.name == "-" or (file.exists() and not file.is_file()):
        raise click.ClickException("Name an ordinary file, and not a pipe or a device.")
    if file.suffix.lower() in (".xls", ".xlsx"):
        raise click.ClickException("The file is CSV, so end its name with .csv. Excel opens that.")
    descriptor, name = mkstemp(prefix=f"{file.name}.", suffix=".part", dir=file.parent)
    try:
        # Excel needs the byte order mark to read UTF-8.
        with os.fdopen(descriptor, "w", encoding="utf-8-sig", newline="") as output:
            yield output
        Path(name).replace(file)
    finally:
        Path(name).unlink(missing_ok=True)
