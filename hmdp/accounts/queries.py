"""Queries for accounts. An account is a row of `tb_user` joined with its account state."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import (
    TIMESTAMP,
    ColumnElement,
    Integer,
    Select,
    bindparam,
    case,
    cast,
    delete,
    extract,
    func,
    insert,
    select,
    union,
    update,
)
from sqlalchemy.exc import DBAPIError

from hmdp.accounts import phone_tails
from hmdp.accounts.models import LONG_PASSWORD, AccountState, Activity, Consent, User, UserInfo
from hmdp.accounts.roles import ADMIN, PRIVILEGED
from hmdp.core.db import Database, Transaction
from hmdp.core.db.engine import MYSQL
from hmdp.core.db.failures import is_unfit_text
from hmdp.core.errors import InvalidRequest, NotFound
from hmdp.core.phone import is_placeholder, placeholder
from hmdp.protocol.roles import HasRoles

log = logging.getLogger(__name__)

ID_FORM = re.compile("[0-9]{1,18}|[1-8][0-9]{18}")  # fits a signed BIGINT


@dataclass(frozen=True)
class UserRecord(HasRoles):
    """What an application's own code is told of a user."""

    id: int
    phone: str = field(repr=False)  # so that it stays out of logs
    nick_name: str
    icon: str
    is_admin: bool
    banned: bool


class Account(NamedTuple):
    """A snapshot of a user and their account state."""

    id: int
    phone: str
    password: str
    nick_name: str
    icon: str
    is_admin: bool
    banned: bool
    credential_version: int
    revoke_pending_for: str | None
    demotions: int
    revoked_all_at: int
    factor_names: str
    role_names: str  # without `admin`

    @property
    def roles(self) -> frozenset[str]:
        return frozenset([*self.role_names.split(), *([ADMIN] if self.is_admin else [])])

    @property
    def is_privileged(self) -> bool:
        """Whether it has the role `admin` or `support`."""
        return not PRIVILEGED.isdisjoint(self.roles)

    @property
    def factors(self) -> frozenset[str]:
        """The account's second factors, such as `totp` and `passkey`."""
        return frozenset(self.factor_names.split())

    @property
    def record(self) -> UserRecord:
        flags = bool(self.is_admin), bool(self.banned)
        return UserRecord(self.id, self.phone, self.nick_name, self.icon, *flags).with_roles(
            self.roles
        )


_PASSWORD = case((User.password == LONG_PASSWORD, AccountState.long_password), else_=User.password)
_COLUMNS = select(
    User.id,
    User.phone,
    *(func.coalesce(text, "") for text in (_PASSWORD, User.nick_name, User.icon)),
    *(func.coalesce(flag, False) for flag in (AccountState.is_admin, AccountState.banned)),
    func.coalesce(AccountState.credential_version, 0),
    AccountState.revoke_pending_for,
    func.coalesce(AccountState.demotions, 0),
    func.coalesce(AccountState.revoked_all_at, 0),
    *(func.coalesce(names, "") for names in (AccountState.factors, AccountState.roles)),
)
ACCOUNTS = _COLUMNS.outerjoin(AccountState, AccountState.user_id == User.id)
_EXISTS = AccountState.deleted.is_not(True)
_BY_ID = ACCOUNTS.where(User.id == bindparam("id"), _EXISTS)
_AMONG_PHONES = User.phone.in_(bindparam("phones", expanding=True))
_WITH_DELETED = ACCOUNTS.add_columns(AccountState.deleted)
_BY_PHONE = _WITH_DELETED.where(User.phone == bindparam("phone"))
_ADDED = _WITH_DELETED.where(_AMONG_PHONES)
_INSERT = insert(User)


def by_phone(db: Database, phone: str) -> Account | None:
    """Return the phone's account. If its row reuses a deleted user's id, give it a new id first."""
    row = db.first(_BY_PHONE, {"phone": phone})
    if row is None:
        return None
    *columns, has_a_deleted_users_id = row
    account = Account._make(columns)
    if not has_a_deleted_users_id:
        return account
    log.warning("A row in tb_user has the id of the deleted user %d, and needs another", account.id)
    with db.transaction() as tx:
        _move_to_a_new_id(tx, account)
    return by_phone(db, phone)


def by_id(db: Database, user_id: int) -> Account | None:
    # An application may pass a form's text, and MySQL would read "1abc" as 1.
    if not ID_FORM.fullmatch(str(user_id)):
        return None
    row = db.first(_BY_ID, {"id": int(user_id)})
    return Account._make(row) if row else None


def reread(tx: Transaction, user_id: int) -> Account | None:
    row = tx.execute(_BY_ID, {"id": user_id}).first()
    return Account._make(row) if row else None


def existing(db: Database, user_id: int) -> Account:
    """Like `by_id`, but raise NotFound."""
    if account := by_id(db, user_id):
        return account
    raise NotFound("no_such_user")


def among(db: Database, user_ids: Collection[int]) -> dict[int, Account]:
    """Return those users' accounts by id, leaving out the deleted ones."""
    return {row.id: Account._make(row) for row in db.read(ACCOUNTS.where(User.id.in_(user_ids)))}


def after(user_id: int, limit: int) -> Select[*tuple[Any, ...]]:
    """Return the query for the accounts that follow an id."""
    # Without the second condition, PostgreSQL reads the states from their start for each page.
    joined = (AccountState.user_id == User.id) & (AccountState.user_id > user_id)
    query = _COLUMNS.outerjoin(AccountState, joined).where(User.id > user_id)
    return query.order_by(User.id).limit(limit)


def has_role(role: str) -> ColumnElement[bool]:
    if role == ADMIN:
        return AccountState.is_admin.expression
    return (" " + AccountState.roles + " ").contains(f" {role} ", autoescape=True)


def with_role(role: str) -> ColumnElement[bool]:
    """Like `has_role`, but for a query of `tb_user` alone."""
    return User.id.in_(select(AccountState.user_id).where(has_role(role)))


def created_at(db: Database) -> ColumnElement[Any]:
    """Return `tb_user.create_time` as a Unix time. The column is in the database's time zone."""
    if db.engine.name in MYSQL:
        return func.unix_timestamp(User.create_time)
    if db.engine.name == "postgresql":
        return extract("epoch", cast(User.create_time, TIMESTAMP(timezone=True)))
    return cast(func.strftime("%s", User.create_time), Integer)


def page(db: Database, after_id: int, limit: int, role: str | None) -> list[Account]:
    """Return the next accounts in order of id, or only those with the role."""
    query = after(after_id, limit).where(_EXISTS)
    if role is not None:
        query = query.where(has_role(role)).order_by(None).order_by(AccountState.user_id)
    return [Account._make(row) for row in db.read(query, scan=role is not None)]


def that_had(db: Database, phone: str, *, only_lost: bool = False) -> list[int]:
    """Return the ids of the accounts that lost this phone to a new holder, or last moved off it."""
    columns = [AccountState.former_phone, *([] if only_lost else [AccountState.previous_phone])]
    query = union(*(select(AccountState.user_id).where(each == phone) for each in columns))
    return sorted((user_id for (user_id,) in db.read(query)), reverse=True)


def lock_admins(tx: Transaction) -> list[Account]:
    """Return the admins who are not banned, and lock their rows until the transaction ends."""
    ids = tx.scalars(select(AccountState.user_id).where(AccountState.is_admin)).all()
    listed = AccountState.user_id.in_(ids)
    tx.execute(update(AccountState).where(listed).values(banned=AccountState.banned))
    rows = tx.execute(ACCOUNTS.where(listed, AccountState.is_admin, AccountState.banned.is_(False)))
    return [Account._make(row) for row in rows]


def by_phones(db: Database, phones: list[str]) -> dict[str, Account]:
    rows = db.read(ACCOUNTS.where(_AMONG_PHONES), {"phones": phones})
    return {row.phone: Account._make(row) for row in rows}


def add_one(
    tx: Transaction, phone: str, nick_name: str, *, also: ColumnElement[bool]
) -> tuple[Account, bool]:
    """Register a phone. Return its account, and the value of `also` from the same query."""
    user = {"phone": phone, "nick_name": nick_name}
    _insert(tx, [user])
    rows = tx.execute(_by_phone_with(also), {"phone": phone}).all()
    [account] = _checked(tx, [user], [row[:-1] for row in rows])
    return account, rows[0][-1]


@lru_cache(8)  # every first login needs one, and building it takes longer than running it
def _by_phone_with(column: ColumnElement[bool]) -> Select[Any]:
    return _BY_PHONE.add_columns(column)


def add_many(tx: Transaction, users: Sequence[dict[str, Any]]) -> list[Account]:
    """Register users, each given as columns of `tb_user`."""
    _insert(tx, users)
    return _checked(tx, users, tx.execute(_ADDED, {"phones": [u["phone"] for u in users]}).all())


def _insert(tx: Transaction, users: Sequence[dict[str, Any]]) -> None:
    try:
        tx.execute(_INSERT, users)
    except DBAPIError as error:
        if is_unfit_text(error):
            raise InvalidRequest("unfit_text") from None
        raise


def _checked(
    tx: Transaction, users: Sequence[dict[str, Any]], rows: Sequence[Sequence[Any]]
) -> list[Account]:
    """Return the accounts that were read back. Refuse them all if a column has changed a value."""
    added = {}
    for *columns, has_a_deleted_users_id in rows:
        account = Account._make(columns)
        added[account.phone] = _renumbered(tx, account) if has_a_deleted_users_id else account
    if not all(user["phone"] in added and _is_whole(added[user["phone"]], user) for user in users):
        raise InvalidRequest("unfit_text")
    return list(added.values())


def _is_whole(stored: Account, given: dict[str, Any]) -> bool:
    # Outside its strict mode, MySQL cuts text short or stores "?", and reports no error.
    return (
        stored.nick_name.count("?") <= given["nick_name"].count("?")
        and given.get("icon", stored.icon) == stored.icon
        and given.get("password", stored.password) in (stored.password, LONG_PASSWORD)
    )


def _renumbered(tx: Transaction, account: Account) -> Account:
    """Give a new account an unused id. After a restart, MySQL 5.7 reuses deleted ones."""
    highest = (tx.scalar(select(func.max(each))) for each in (AccountState.user_id, User.id))
    unused = max(each or 0 for each in highest) + 1
    row = tx.execute(select(User.__table__).where(User.id == account.id)).one()
    tx.execute(delete(User).where(User.id == account.id))
    tx.execute(_INSERT, row._asdict() | {"id": unused})
    return Account._make(tx.execute(_BY_ID, {"id": unused}).one())


def _move_to_a_new_id(tx: Transaction, account: Account) -> None:
    """Change a row's id, to one that a temporary user has drawn from the table's counter."""
    [spare] = add_many(tx, [{"phone": placeholder(), "nick_name": ""}])
    tx.execute(delete(User).where(User.id == spare.id))
    if tx.execute(update(User).where(User.id == account.id).values(id=spare.id)).rowcount:
        tx.execute(update(UserInfo).where(UserInfo.user_id == account.id).values(user_id=spare.id))
        phone_tails.remove(tx, account.id, account.phone)


def set_password(tx: Transaction, user_id: int, hashed: str) -> None:
    tx.execute(update(AccountState).filter_by(user_id=user_id).values(long_password=None))
    tx.execute(update(User).where(User.id == user_id).values(password=hashed))


def upgrade_hash(db: Database, account: Account, stronger: str) -> None:
    """Replace the hash, unless the password has changed since the account was read."""
    unchanged = User.id == account.id, User.password.in_([account.password, LONG_PASSWORD])
    with db.transaction() as tx:
        tx.execute(update(AccountState).filter_by(user_id=account.id).values(long_password=None))
        tx.execute(update(User).where(*unchanged).values(password=stronger))


def set_phone(tx: Transaction, account: Account, phone: str) -> None:
    tx.execute(update(User).where(User.id == account.id).values(phone=phone))
    earlier: dict[str, Any] = {"former_phone": account.phone if is_placeholder(phone) else None}
    if not is_placeholder(account.phone):
        earlier["previous_phone"] = account.phone
    tx.execute(update(AccountState).filter_by(user_id=account.id).values(earlier))
    phone_tails.remove(tx, account.id, account.phone)
    phone_tails.add(tx, account.id, phone)


def remove(tx: Transaction, account: Account) -> None:
    user_id = account.id
    phone_tails.remove(tx, user_id, account.phone)
    for table in (Activity, Consent, UserInfo):
        tx.execute(delete(table).where(table.user_id == user_id))
    tx.execute(delete(User).where(User.id == user_id))
