"""Accounts: a row of `tb_user`, seen together with the user's standing."""

from typing import Any, NamedTuple

from sqlalchemy import Executable, bindparam, delete, func, insert, or_, select, update
from sqlalchemy.exc import DBAPIError

from hmdp.db.engine import Database, Transaction
from hmdp.db.failures import is_unfit_text
from hmdp.db.models import Standing, User, UserInfo
from hmdp.errors import NotFound

PAGE_SIZE = 20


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


def by_phone(db: Database, phone: str) -> Account | None:
    return _one(db, _BY_PHONE, phone)


def by_id(db: Database, user_id: int) -> Account | None:
    return _one(db, _BY_ID, user_id)


def existing(db: Database, user_id: int) -> Account:
    if account := by_id(db, user_id):
        return account
    raise NotFound("no_such_user")


def _one(db: Database, query: Executable, value: object) -> Account | None:
    with db.reading() as connection:
        row = connection.execute(query, {"value": value}).first()
    return Account._make(row) if row else None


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


def add(tx: Transaction, phone: str, nick_name: str) -> Account:
    tx.execute(insert(User), {"phone": phone, "nick_name": nick_name})
    _renumber_reused_ids(tx, [phone])
    return Account._make(tx.execute(_BY_PHONE, {"value": phone}).one())


def _renumber_reused_ids(tx: Transaction, phones: list[str]) -> None:
    """MySQL 5.7 forgets its counter in a restart, and then offers deleted accounts' ids."""
    reused = select(User.phone, User.nick_name).join(Standing, Standing.user_id == User.id)
    for row in tx.execute(reused.where(User.phone.in_(phones), Standing.deleted)).all():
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
    tx.execute(delete(UserInfo).where(UserInfo.user_id == user_id))
    tx.execute(delete(User).where(User.id == user_id))
