"""A user's standing: role, ban, and the last sweep. Each change locks the user's row."""

from typing import Any

from sqlalchemy import ColumnElement, func, select, update

from hmdp.accounts.models import AccountState
from hmdp.accounts.queries import Account
from hmdp.core.db.engine import Database, Record, Transaction
from hmdp.core.db.statements import insert_if_missing
from hmdp.core.errors import InvalidRequest


def of(db: Database, user_id: int) -> Record | None:
    return db.first(select(AccountState).where(AccountState.user_id == user_id))


def ban(tx: Transaction, user_id: int) -> None:
    change(tx, user_id, banned=True, credential_version=AccountState.credential_version + 1)


def unban(tx: Transaction, user_id: int) -> None:
    change(tx, user_id, banned=False)


def set_admin(tx: Transaction, user_id: int, *, is_admin: bool) -> None:
    change(tx, user_id, is_admin=is_admin, demotions=AccountState.demotions + int(not is_admin))


def record_profile_edit(tx: Transaction, user_id: int) -> bool:
    """False if the account has been deleted."""
    return change(tx, user_id, AccountState.deleted.is_(False), profile_edited=True)


def record_credential_change(
    tx: Transaction, account: Account, pending_for: str | None = None
) -> None:
    """Refuses it if the account was changed or banned after it was read."""
    unchanged = AccountState.credential_version == account.credential_version
    values = {
        "credential_version": account.credential_version + 1,
        "revoke_pending_for": pending_for,
    }
    if not change(tx, account.id, unchanged, **values):
        raise InvalidRequest("changed_meanwhile")


def record_deletion(tx: Transaction, user_id: int) -> None:
    change(tx, user_id, deleted=True, is_admin=False, factors=None, former_phone=None)


def record_revoke_finished(tx: Transaction, user_id: int) -> None:
    change(tx, user_id, revoke_pending_for=None)


def change(tx: Transaction, user_id: int, *only_if: ColumnElement[bool], **values: Any) -> bool:
    insert_if_missing(tx, AccountState, user_id=user_id)
    statement = update(AccountState).where(AccountState.user_id == user_id, *only_if).values(values)
    return bool(tx.execute(statement).rowcount)


def count_by_factors(db: Database) -> dict[str, int]:
    """Return how many accounts have each set of factors, such as "passkey totp"."""
    query = select(AccountState.factors, func.count()).where(AccountState.factors != "")
    return dict(db.read(query.group_by(AccountState.factors), scan=True))
