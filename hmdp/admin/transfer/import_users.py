"""Register a list of existing users. No signal or event is sent, and nobody gets a message."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.admin.transfer import queries
from hmdp.admin.transfer.cells import NewUser
from hmdp.core.errors import Conflict, InvalidRequest, Refusal
from hmdp.core.services import Services
from hmdp.core.visitor import COMMAND_LINE

_BATCH = 500  # a login waits for one batch at most


class Known(NamedTuple):
    """The phone has an account, or is in an earlier row. That one is left as it is."""

    is_banned: bool
    first_row: int | None


# A row's number, and None if its user is new.
Outcome = tuple[int, Known | Refusal | None]


def import_users(
    services: Services, users: Mapping[int, NewUser], *, dry_run: bool
) -> Iterator[Outcome]:
    """Yield the outcome of each row, once it is committed. `users` are by their rows' numbers."""
    first_rows: dict[str, int] = {}  # by phone
    ids, repeats, refused = set(), [], set()
    for number, user in users.items():
        if user.phone in first_rows:
            repeats.append(number)
        elif user.id and user.id in ids:
            yield number, InvalidRequest("id_taken", field="id")
        else:
            first_rows[user.phone] = number
            ids.add(user.id)
    numbers = list(first_rows.values())
    for start, has_ids in product(range(0, len(numbers), _BATCH), (True, False)):
        part = (n for n in numbers[start : start + _BATCH] if bool(users[n].id) == has_ids)
        for number, outcome in _import(services, {n: users[n] for n in part}, dry_run):
            if isinstance(outcome, Refusal):
                refused.add(number)
            yield number, outcome
    for number in repeats:
        if (first := first_rows[users[number].phone]) in refused:
            yield number, InvalidRequest("first_row_refused", field="phone", row=first)
        else:
            yield number, _known(users[number], users[first], first)


def _import(services: Services, batch: dict[int, NewUser], dry_run: bool) -> list[Outcome]:
    done = _not_new(services, batch) if batch else {}
    new = {number: user for number, user in batch.items() if number not in done}
    stored = _store(services, new) if new and not dry_run else [(number, None) for number in new]
    return [*done.items(), *stored]


def _not_new(services: Services, batch: dict[int, NewUser]) -> dict[int, Known | Refusal]:
    holders = accounts.by_phones(services.db, [user.phone for user in batch.values()])
    wanted = [user.id for user in batch.values() if user.id and user.phone not in holders]
    used = queries.used_ids(services.db, wanted)
    found: dict[int, Known | Refusal] = {}
    for number, user in batch.items():
        if user.phone in holders:
            found[number] = _known(user, holders[user.phone])
        elif user.id in used:
            found[number] = InvalidRequest(
                "id_deleted" if used[user.id] else "id_taken", field="id"
            )
    return found


def _known(user: NewUser, holder: NewUser | Account, row: int | None = None) -> Known | Refusal:
    if user.id and user.id != holder.id:
        return InvalidRequest("has_another_id", field="phone")
    return Known(bool(holder.banned), row)


def _store(services: Services, new: dict[int, NewUser]) -> list[Outcome]:
    try:
        with services.db.transaction() as tx:
            ids = queries.add_users(tx, list(new.values()))
            services[AuditTrail].add(tx, "import_users", None, COMMAND_LINE, f"{ids[0]}–{ids[-1]}")
    except (Conflict, InvalidRequest) as refusal:
        # One row is at fault: its owner has just logged in, or a column cannot hold its text.
        if half := len(rows := list(new.items())) // 2:
            return _store(services, dict(rows[:half])) + _store(services, dict(rows[half:]))
        if isinstance(refusal, InvalidRequest):
            return [(rows[0][0], refusal)]
        if overtaken := _not_new(services, new):
            return list(overtaken.items())
        raise
    return [(number, None) for number in new]
