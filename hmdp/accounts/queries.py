"""Queries for accounts. An account is a row of `tb_user` joined with its account state."""

import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, insert, select, update
from sqlalchemy.exc import DBAPIError

from hmdp.accounts import phone_tails
from hmdp.accounts.models import AccountState, Activity, Consent, User, UserInfo
from hmdp.core.db import Database, Transaction
from hmdp.core.db.failures import is_unfit_text
from hmdp.core.errors import InvalidRequest, NotFound
from hmdp.core.phone import is_placeholder, placeholder

log = logging.getLogger(__name__)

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

    @property
    def factors(self) -> frozenset[str]:
        """The account's second factors, such as `totp` and `passkey`."""
        return frozenset(self.factor_names.split())

    @property
    def record(self) -> UserRecord:
        flags = bool(self.is_admin), bool(self.banned)
        return UserRecord(self.id, self.phone, self.nick_name, self.icon, *flags)


ACCOUNTS = select(
    User.id,
    User.phone,
    *(func.coalesce(text, "") for text in (User.password, User.nick_name, User.icon)),
    *(func.coalesce(flag, False) for flag in (AccountState.is_admin, AccountState.banned)),
    func.coalesce(AccountState.credential_version, 0),
    AccountState.revoke_pending_for,
    func.coalesce(AccountState.demotions, 0),
    func.coalesce(AccountState.revoked_all_at, 0),
    func.coalesce(AccountState.factors, ""),
).outerjoin(AccountState, AccountState.user_id == User.id)
_BY_ID = ACCOUNTS.where(User.id == bindparam("id"), AccountState.deleted.is_not(True))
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
    if not _ID.fullmatch(str(user_id)):
        return None
    row = db.first(_BY_ID, {"id": int(user_id)})
    return Account._make(row) if row else None


def reread(tx: Transaction, account: Account) -> Account | None:
    row = tx.execute(_BY_ID, {"id": account.id}).first()
    return Account._make(row) if row else None


def existing(db: Database, user_id: int) -> Account:
    """Like `by_id`, but raise NotFound."""
    if account := by_id(db, user_id):
        return account
    raise NotFound("no_such_user")


def among(db: Database, user_ids: Collection[int]) -> dict[int, Account]:
    """Return those users' accounts by id, leaving out the deleted ones."""
    return {row.id: Account._make(row) for row in db.read(ACCOUNTS.where(User.id.in_(user_ids)))}


def that_had(db: Database, phone: str) -> list[Account]:
    """Return the accounts that lost this phone to a new holder, and have no phone now."""
    query = ACCOUNTS.where(AccountState.former_phone == phone).order_by(User.id.desc())
    return [Account._make(row) for row in db.read(query)]


def lock_admins(tx: Transaction) -> list[Account]:
    """Return the admins who are not banned, and lock their rows until the transaction ends."""
    ids = tx.scalars(select(AccountState.user_id).where(AccountState.is_admin)).all()
    listed = AccountState.user_id.in_(ids)
    tx.execute(update(AccountState).where(listed).values(banned=AccountState.banned))
    rows = tx.execute(ACCOUNTS.where(listed, AccountState.is_admin, AccountState.banned.is_(False)))
    return [Account._make(row) for row in rows]


def phones_among(db: Database, phones: list[str]) -> set[str]:
    rows = db.read(select(User.phone).where(_AMONG_PHONES), {"phones": phones})
    return {row.phone for row in rows}


def add(tx: Transaction, nick_names: Mapping[str, str]) -> list[Account]:
    """Register each phone with its nickname. Refuse them all if a column cannot hold one."""
    phones, unfit = list(nick_names), InvalidRequest("unfit_text")
    try:
        tx.execute(_INSERT, [{"phone": p, "nick_name": nick_names[p]} for p in phones])
    except DBAPIError as error:
        if is_unfit_text(error):
            raise unfit from None
        raise
    query = (_BY_PHONE, {"phone": phones[0]}) if len(phones) == 1 else (_ADDED, {"phones": phones})
    added = []
    for *columns, has_a_deleted_users_id in tx.execute(*query).all():
        account = Account._make(columns)
        added.append(_renumbered(tx, account) if has_a_deleted_users_id else account)
    # Outside its strict mode, MySQL cuts text short or stores "?", and reports no error.
    mangled = (a.nick_name.count("?") > nick_names[a.phone].count("?") for a in added)
    if len(added) < len(phones) or any(mangled):
        raise unfit
    return added


def _renumbered(tx: Transaction, account: Account) -> Account:
    """Give a new account an unused id. After a restart, MySQL 5.7 reuses deleted ones."""
    highest = (tx.scalar(select(func.max(each))) for each in (AccountState.user_id, User.id))
    unused = max(each or 0 for each in highest) + 1
    tx.execute(delete(User).where(User.id == account.id))
    tx.execute(_INSERT, {"id": unused, "phone": account.phone, "nick_name": account.nick_name})
    return Account._make(tx.execute(_BY_ID, {"id": unused}).one())


def _move_to_a_new_id(tx: Transaction, account: Account) -> None:
    """Change a row's id, to one that a temporary user has drawn from the table's counter."""
    [spare] = add(tx, {placeholder(): ""})
    tx.execute(delete(User).where(User.id == spare.id))
    if tx.execute(update(User).where(User.id == account.id).values(id=spare.id)).rowcount:
        tx.execute(update(UserInfo).where(UserInfo.user_id == account.id).values(user_id=spare.id))
        phone_tails.remove(tx, account.id, account.phone)


def set_password(tx: Transaction, user_id: int, hashed: str) -> None:
    tx.execute(update(User).where(User.id == user_id).values(password=hashed))


def upgrade_hash(db: Database, account: Account, stronger: str) -> None:
    unchanged = (User.id == account.id, User.password == account.password)
    db.write(update(User).where(*unchanged).values(password=stronger))


def set_phone(tx: Transaction, account: Account, phone: str) -> None:
    tx.execute(update(User).where(User.id == account.id).values(phone=phone))
    former = account.phone if is_placeholder(phone) else None
    tx.execute(update(AccountState).filter_by(user_id=account.id).values(former_phone=former))
    phone_tails.remove(tx, account.id, account.phone)
    phone_tails.add(tx, account.id, phone)


def remove(tx: Transaction, account: Account) -> None:
    user_id = account.id
    phone_tails.remove(tx, user_id, account.phone)
    for table in (Activity, Consent, UserInfo):
        tx.execute(delete(table).where(table.user_id == user_id))
    tx.execute(delete(User).where(User.id == user_id))
