"""`users import`"""

from collections import Counter
from pathlib import Path

import click

from hmdp.admin.commands.user_file import read_rows
from hmdp.admin.import_users import Fate, Row, import_users
from hmdp.core.commands import print_table, with_services
from hmdp.core.errors import InvalidPhone, Refusal
from hmdp.core.phone import LONGEST_INPUT, mask
from hmdp.core.redact import printable
from hmdp.core.services import Services

_PROGRESS_EVERY, _PREVIEWED = 5000, 10


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check the file, and write nothing.")
@with_services
def import_file(services: Services, file: Path, dry_run: bool) -> None:
    """Register the users in a CSV file. Exits 1 if it refused a row.

    FILE has a column headed phone or 手机号, and may have one headed nickName or 昵称.
    """
    rows = read_rows(file)
    counts: Counter[Fate] = Counter()
    preview: list[Row] = []
    for done, (row, outcome) in enumerate(import_users(services, rows, dry_run=dry_run), 1):
        if isinstance(outcome, Refusal):
            cell = row.phone if isinstance(outcome, InvalidPhone) else row.nick_name
            click.echo(f'Row {row.number}, "{printable(cell[:LONGEST_INPUT])}": {outcome}')
        else:
            counts[outcome] += 1
            if outcome is Fate.NEW and len(preview) < _PREVIEWED:
                preview.append(row)
        if done % _PROGRESS_EVERY == 0 or done == len(rows):
            click.echo(f"{done} of {len(rows)} rows", err=True)
    if dry_run and preview:
        shown = ((mask(row.phone), row.nick_name or "-") for row in preview)
        print_table(("FIRST NEW PHONES", "NICKNAME"), shown)
    refused = len(rows) - counts.total()
    click.echo(
        f"{'Would import' if dry_run else 'Imported'}: {counts[Fate.NEW]}. "
        f"Already there: {counts[Fate.KNOWN]}. Refused: {refused}."
    )
    if refused:
        raise SystemExit(1)
