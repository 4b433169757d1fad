"""Accounts: a row of `tb_user`, seen together with the user's standing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Executable, bindparam, delete, func, insert, or_, select, update
from sqlalchemy.exc import DBAPIError

from hmdp.db.engine import Database, Transaction
from hmdp.db.failures import is_unfit_text
from hmdp.db.models import Consent, Standing, User, UserInfo
from hmdp.errors import InvalidRequest, NotFound

PAGE_SIZE = 20
_ID = re.compile("[0-9]{1,18}|[1-8][0-9]{18}")  # fits a signed BIGINT


@dataclass(frozen=True)
class UserRecord:
    """What an application's own code is told of a user."""

    id: int
    phone: str = field(repr=False)  # so that it stays out of logs
    nick_name: str
    icon: str
    is_admin: bool
    banned: bool


class Account(NamedTuple):
    """A user as one query saw them."""

    id: int
    phone: str
    password: str
    nick_name: str
    icon: str
    is_admin: bool
    banned: bool
    generation: int
    sweep_owed_by: str | None
    demotions: int

    @property
    def record(self) -> UserRecord:
        flags = bool(self.is_admin), bool(self.banned)
        return UserRecord(self.id, self.phone, self.nick_name, self.icon, *flags)


_ACCOUNTS = select(
    User.id,
    User.phone,
    *(func.coalesce(text, "") for text in (User.password, User.nick_name, User.icon)),
    *(func.coalesce(flag, False) for flag in (Standing.is_admin, Standing.banned)),
    func.coalesce(Standing.generation, 0),
    Standing.sweep_owed_by,
    func.coalesce(Standing.demotions, 0),
).outerjoin(Standing, Standing.user_id == User.id)
_BY_PHONE = _ACCOUNTS.where(User.phone == bindparam("value"))
_BY_ID = _ACCOUNTS.where(User.id == bindparam("value"))
_AMONG_PHONES = User.phone.in_(bindparam("phones", expanding=True))
_BY_PHONES = _ACCOUNTS.where(_AMONG_PHONES)
_WITH_A_DELETED_USERS_ID = (
    select(User.phone, User.nick_name)
    .join(Standing, Standing.user_id == User.id)
    .where(_AMONG_PHONES, Standing.deleted)
)


def by_phone(db: Database, phone: str) -> Account | None:
    return _one(db, _BY_PHONE, phone)


def by_id(db: Database, user_id: int) -> Account | None:
    # An application may pass a form's text, and MySQL would read "1abc" as 1.
    return _one(db, _BY_ID, int(user_id)) if _ID.fullmatch(str(user_id)) else None


def existing(db: Database, user_id: int) -> Account:
    if account := by_id(db, user_id):
        return account
    raise NotFound("no_such_user")


def _one(db: Database, query: Executable, value: object) -> Account | None:
    with db.reading() as connection:
        row = connection.execute(query, {"value": value}).first()
    return Account._make(row) if row else None


def phones_among(db: Database, phones: list[str]) -> set[str]:
    with db.reading() as connection:
        return set(connection.scalars(select(User.phone).where(_AMONG_PHONES), {"phones": phones}))


def search(db: Database, text: str, digits: str, page: int) -> tuple[list[Account], int]:
    """A page of matches, and their total: the id `digits`, then nicknames and parts of phones."""
    matches = [User.nick_name.icontains(text, autoescape=True)] if text else []
    order: list[Any] = [User.id.desc()]
    if digits:
        matches.append(User.id == int(digits))
        order.insert(0, (User.id == int(digits)).desc())
        if len(digits) >= 4:
            matches.append(User.phone.contains(digits))
    where = [or_(*matches)] if matches else []
    with db.reading() as connection:
        try:
            total = connection.scalar(select(func.count()).select_from(User).where(*where))
        except DBAPIError as error:
            if not is_unfit_text(error):
                raise
            total = 0  # no nickname holds what its column cannot
        if not total:
            return [], 0
        query = _ACCOUNTS.where(*where).order_by(*order)
        rows = connection.execute(query.limit(PAGE_SIZE).offset((page - 1) * PAGE_SIZE))
        return [Account._make(row) for row in rows], total


def add(tx: Transaction, nick_names: Mapping[str, str]) -> list[Account]:
    """Register each phone with its nickname. Refuses all if a column cannot hold one."""
    phones, unfit = list(nick_names), InvalidRequest("unfit_text")
    try:
        tx.execute(insert(User), [{"phone": p, "nick_name": nick_names[p]} for p in phones])
    except DBAPIError as error:
        if is_unfit_text(error):
            raise unfit from None
        raise
    _renumber_reused_ids(tx, phones)
    added = list(map(Account._make, tx.execute(_BY_PHONES, {"phones": phones})))
    # Outside its strict mode, MySQL cuts text short or stores "?", and reports no error.
    mangled = (a.nick_name.count("?") > nick_names[a.phone].count("?") for a in added)
    if len(added) < len(phones) or any(mangled):
        raise unfit
    return added


def _renumber_reused_ids(tx: Transaction, phones: list[str]) -> None:
    """MySQL 5.7 forgets its counter in a restart, and then offers deleted accounts' ids."""
    for row in tx.execute(_WITH_A_DELETED_USERS_ID, {"phones": phones}).all():
        highest = (tx.scalar(select(func.max(each))) for each in (Standing.user_id, User.id))
        unused = max(each or 0 for each in highest) + 1
        tx.execute(delete(User).where(User.phone == row.phone))
        tx.execute(insert(User), {"id": unused, **row._asdict()})


def set_password(tx: Transaction, user_id: int, hashed: str) -> None:
    tx.execute(update(User).where(User.id == user_id).values(password=hashed))


def upgrade_hash(tx: Transaction, account: Account, stronger: str) -> None:
    unchanged = (User.id == account.id, User.password == account.password)
    tx.execute(update(User).where(*unchanged).values(password=stronger))


def set_phone(tx: Transaction, user_id: int, phone: str) -> None:
    tx.execute(update(User).where(User.id == user_id).values(phone=phone))


def remove(tx: Transaction, user_id: int) -> None:
    tx.execute(delete(Consent).where(Consent.user_id == user_id))
    tx.execute(delete(UserInfo).where(UserInfo.user_id == user_id))
    tx.execute(delete(User).where(User.id == user_id))
