"""Read and change a user's roles, ban and credential version. A change locks the row."""

from typing import Any

from sqlalchemy import ColumnElement, func, select, update

from hmdp.accounts import queries as accounts
from hmdp.accounts.models import AccountState
from hmdp.accounts.queries import Account
from hmdp.core.db import Database, Record, Transaction, insert_if_missing
from hmdp.core.errors import InvalidRequest, NotFound


def of(db: Database, user_id: int) -> Record | None:
    return db.first(select(AccountState).where(AccountState.user_id == user_id))


def lock(tx: Transaction, user_id: int, **values: Any) -> Account:
    """Set any columns given, and return the account. Other changes wait for this transaction."""
    change(tx, user_id, banned=AccountState.banned, **values)
    if account := accounts.reread(tx, user_id):
        return account
    raise NotFound("no_such_user")


def record_credential_change(tx: Transaction, account: Account, **values: Any) -> None:
    """Raise the credential version. Refuse if the account has changed since it was read."""
    version = account.credential_version
    values = {"credential_version": version + 1, "revoke_pending_for": None} | values
    if not change(tx, account.id, AccountState.credential_version == version, **values):
        raise InvalidRequest("changed_meanwhile")


def change(tx: Transaction, user_id: int, *only_if: ColumnElement[bool], **values: Any) -> bool:
    """Set those columns, creating the row if need be. Return False if `only_if` did not hold."""
    insert_if_missing(tx, AccountState, user_id=user_id)
    statement = update(AccountState).where(AccountState.user_id == user_id, *only_if).values(values)
    return bool(tx.execute(statement).rowcount)


def count_by_factors(db: Database) -> dict[str, int]:
    """Return how many accounts have each set of factors, such as "passkey totp"."""
    query = select(AccountState.factors, func.count()).where(AccountState.factors != "")
    return dict(db.read(query.group_by(AccountState.factors), scan=True))
