"""Register a list of existing users. No signal is sent, and nobody gets a message."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.core.errors import Conflict, InvalidPhone, InvalidRequest, Refusal
from hmdp.core.phone import from_spreadsheet, normalise
from hmdp.core.services import Services
from hmdp.core.user_text import checked_nickname
from hmdp.core.visitor import COMMAND_LINE
from hmdp.login.rules.registration import random_nickname

_BATCH = 500  # a login waits for one batch at most


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    phone: str
    nick_name: str


class Result(Enum):
    NEW = auto()
    KNOWN = auto()


Outcome = tuple[Row, Result | Refusal]


def import_users(services: Services, rows: Sequence[Row], *, dry_run: bool) -> Iterator[Outcome]:
    """Yield each row with its result, once it is committed. Existing accounts are not changed."""
    seen: set[str] = set()
    for start in range(0, len(rows), _BATCH):
        batch = []
        for row in rows[start : start + _BATCH]:
            try:
                clean = _cleaned(services, row)
            except (InvalidPhone, InvalidRequest) as refusal:
                yield row, refusal
                continue
            if clean.phone in seen:
                yield clean, Result.KNOWN
            else:
                seen.add(clean.phone)
                batch.append(clean)
        known = accounts.phones_among(services.db, [row.phone for row in batch])
        yield from ((row, Result.KNOWN) for row in batch if row.phone in known)
        new = [row for row in batch if row.phone not in known]
        yield from _store(services, new) if new and not dry_run else ((r, Result.NEW) for r in new)


def _cleaned(services: Services, row: Row) -> Row:
    phone = normalise(from_spreadsheet(row.phone), services.settings.regions)
    return Row(row.number, phone, row.nick_name.strip() and checked_nickname(row.nick_name))


def _store(services: Services, rows: list[Row]) -> list[Outcome]:
    try:
        with services.db.transaction() as tx:
            added = accounts.add(tx, {r.phone: r.nick_name or random_nickname() for r in rows})
            ids = sorted(account.id for account in added)
            services[AuditTrail].add(tx, "import_users", None, COMMAND_LINE, f"{ids[0]}–{ids[-1]}")
    except (Conflict, InvalidRequest) as refusal:
        # One row is at fault: its owner has just logged in, or a column cannot hold its text.
        if half := len(rows) // 2:
            return _store(services, rows[:half]) + _store(services, rows[half:])
        if isinstance(refusal, InvalidRequest):
            return [(rows[0], refusal)]
        if accounts.by_phone(services.db, rows[0].phone):
            return [(rows[0], Result.KNOWN)]
        raise
    return [(row, Result.NEW) for row in rows]
