"""The SQL of an import and an export, where it differs between the three databases."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import delete, func, insert, select, text

from hmdp.accounts import phone_tails
from hmdp.accounts import queries as accounts
from hmdp.accounts.models import LONG_PASSWORD, AccountState, Activity, PhoneTail, User
from hmdp.accounts.roles import PRIVILEGED, as_text
from hmdp.admin.transfer.cells import NewUser
from hmdp.core.db import Database, Record, Transaction, upsert
from hmdp.core.db.engine import MYSQL
from hmdp.core.errors import Conflict
from hmdp.core.phone import placeholder
from hmdp.login.rules.registration import random_nickname

_LONGEST_PASSWORD = 128  # in tb_user
_PAGE = 500
_RAISE_THE_SEQUENCE = text(
    "SELECT setval(counter, :id) FROM pg_get_serial_sequence('tb_user', 'id') AS counter "
    "WHERE :id > COALESCE(pg_sequence_last_value(CAST(counter AS regclass)), 0)"
)


def used_ids(db: Database, ids: Sequence[int]) -> dict[int, bool]:
    """Return those of the ids that a user has or had, each with whether that user is gone."""
    used: dict[int, bool] = {}
    # A row that was deleted by hand leaves these two behind, and perhaps factors and sessions too.
    for column in (AccountState.user_id, Activity.user_id, User.id) if ids else ():
        used |= {
            row[0]: column is not User.id for row in db.read(select(column).where(column.in_(ids)))
        }
    return used


def reserve_ids(db: Database, highest: int) -> None:
    """Make new users' ids follow that one, so that none takes an id which a row is yet to get."""
    with suppress(Conflict), db.transaction() as tx:  # a new user has just got there
        if tx.dialect.name == "postgresql":
            tx.execute(_RAISE_THE_SEQUENCE, {"id": highest})
        elif highest > (tx.scalar(select(func.max(User.id))) or 0):
            tx.execute(insert(User), {"id": highest, "phone": placeholder()})
            tx.execute(delete(User).filter_by(id=highest))


def add_users(tx: Transaction, users: Sequence[NewUser]) -> list[int]:
    """Add the users, who either all have an id or all have none. Return their ids in order."""
    now = int(time.time())
    *created, updated = _timestamps(tx, [*(user.created_at or now for user in users), now])
    rows = [
        _row(u) | {"create_time": t, "update_time": updated}
        for u, t in zip(users, created, strict=True)
    ]
    ids = {account.phone: account.id for account in accounts.add_many(tx, rows)}
    if states := [_state(ids[user.phone], user) for user in users if _needs_a_state(user)]:
        tx.execute(insert(AccountState), states)
    if users[0].id:  # the indexer may have passed those ids
        tails = [{"tail": u.phone[-phone_tails.DIGITS :], "user_id": ids[u.phone]} for u in users]
        upsert(tx, PhoneTail, tails)
    # Otherwise an old `createdAt` would make a user dormant, and a low id their number verified.
    fresh = {"at": now, "vouched_at": now, "code_phone": ""}
    if older := [{"user_id": ids[u.phone], **fresh} for u in users if u.id or u.created_at]:
        upsert(tx, Activity, older)
    return sorted(ids.values())


def _row(user: NewUser) -> dict[str, Any]:
    return ({"id": user.id} if user.id else {}) | {
        "phone": user.phone,
        "nick_name": random_nickname() if user.nick_name is None else user.nick_name,
        "icon": user.icon,
        "password": LONG_PASSWORD if _has_a_long_password(user) else user.password,
    }


def _needs_a_state(user: NewUser) -> bool:
    return bool(user.banned or user.roles - PRIVILEGED or _has_a_long_password(user))


def _state(user_id: int, user: NewUser) -> dict[str, Any]:
    return {
        "user_id": user_id,
        "banned": user.banned,
        "roles": as_text(user.roles - PRIVILEGED),
        "long_password": user.password if _has_a_long_password(user) else None,
    }


def _has_a_long_password(user: NewUser) -> bool:
    return len(user.password) > _LONGEST_PASSWORD


def _timestamps(tx: Transaction, seconds: list[int]) -> Sequence[datetime]:
    """Return Unix times as values for `tb_user`, which on MySQL are in the server's time zone."""
    if tx.dialect.name not in MYSQL:
        return [datetime.fromtimestamp(each, UTC) for each in seconds]
    distinct = list(set(seconds))
    local = tx.exec_driver_sql("SELECT " + ", ".join(f"FROM_UNIXTIME({n:d})" for n in distinct))
    return list(map(dict(zip(distinct, local.one(), strict=True)).__getitem__, seconds))


def pages_of_users(db: Database) -> Iterator[Sequence[Record]]:
    """Yield each account's columns, then whether its id is a deleted user's, and its Unix time."""
    created, last_id = accounts.created_at(db), -1
    while rows := db.read(
        accounts.after(last_id, _PAGE).add_columns(AccountState.deleted, created)
    ):
        yield rows
        last_id = rows[-1].id
