"""Reading, registering and marking accounts in the database."""

import secrets
import string
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, bindparam, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from hmdp.db.models import Standing, User, db
from hmdp.errors import NotFound, Unavailable
from hmdp.flows.services import Services

_NICKNAME_LETTERS = string.ascii_lowercase + string.digits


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
    def admin_kind(self) -> str:
        """The kind of session that may act as this admin. A demotion retires it for good."""
        return f"admin{self.demotions}"


ACCOUNTS = select(
    User.id,
    User.phone,
    *(func.coalesce(text, "") for text in (User.password, User.nick_name, User.icon)),
    *(func.coalesce(flag, False) for flag in (Standing.is_admin, Standing.banned)),
    func.coalesce(Standing.generation, 0),
    Standing.sweep_owed_by,
    func.coalesce(Standing.demotions, 0),
).outerjoin(Standing, Standing.user_id == User.id)
_BY_PHONE = ACCOUNTS.where(User.phone == bindparam("value"))
_BY_ID = ACCOUNTS.where(User.id == bindparam("value"))


def by_phone(phone: str) -> Account | None:
    return _one(_BY_PHONE, phone)


def by_id(user_id: int) -> Account | None:
    return _one(_BY_ID, user_id)


def existing(user_id: int) -> Account:
    if account := by_id(user_id):
        return account
    raise NotFound("no_such_user")


def _one(query: Executable, value: object) -> Account | None:
    # On a connection of its own: it sees the latest commit, and holds nothing afterwards.
    with db.engine.connect() as connection:
        row = connection.execute(query, {"value": value}).first()
    return Account._make(row) if row else None


def register(services: Services, phone: str) -> Account:
    failure: Exception = Unavailable()
    try:
        _insert(phone)
    except IntegrityError as error:
        failure = error  # unless the unique index has settled a race between two first logins
    account = by_phone(phone)
    if account is None:
        raise failure
    services.profiles.forget(account.id)
    return account


def _insert(phone: str) -> None:
    nick_name = "user_" + "".join(secrets.choice(_NICKNAME_LETTERS) for _ in range(10))
    values = {"phone": phone, "nick_name": nick_name}
    with db.engine.begin() as connection:
        user_id = connection.execute(insert(User), values).inserted_primary_key[0]  # type: ignore[index]
        if connection.scalar(select(Standing.deleted).where(Standing.user_id == user_id)):
            # MySQL 5.7 forgets its counter in a restart, and offers a deleted account's id.
            unused = connection.execute(select(func.max(Standing.user_id))).scalar_one() + 1
            connection.execute(delete(User).where(User.id == user_id))
            connection.execute(insert(User), values | {"id": unused})


def upgrade_hash(account: Account, stronger: str) -> None:
    unchanged = (User.id == account.id, User.password == account.password)
    with db.engine.begin() as connection:
        connection.execute(update(User).where(*unchanged).values(password=stronger))


def standing_of(user_id: int) -> Standing | None:
    return db.session.get(Standing, user_id, populate_existing=True)


def mark(user_id: int, *only_if: ColumnElement[bool], **values: Any) -> bool:
    """Open a transaction that changes the user's standing. The caller commits it."""
    if standing_of(user_id) is None:
        try:
            db.session.execute(insert(Standing).values(user_id=user_id))
            db.session.commit()
        except IntegrityError:
            db.session.rollback()
    change = update(Standing).where(Standing.user_id == user_id, *only_if).values(values)
    return bool(db.session.connection().execute(change).rowcount)
