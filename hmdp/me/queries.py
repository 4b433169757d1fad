"""Profiles: the nickname and icon in `tb_user`, and the details in `tb_user_info`."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.exc import DBAPIError

from hmdp.accounts.models import User, UserInfo
from hmdp.core.db.engine import Database, Record, Transaction
from hmdp.core.db.failures import is_unfit_text
from hmdp.core.db.statements import insert_if_missing
from hmdp.core.errors import InvalidRequest

_ON_THE_CARD = {"nick_name", "icon"}


def details_of(db: Database, user_id: int) -> Record | None:
    with db.reading() as connection:
        return connection.execute(select(UserInfo).where(UserInfo.user_id == user_id)).first()


def change(tx: Transaction, user_id: int, changes: Mapping[str, Any]) -> None:
    if changes.keys() - _ON_THE_CARD:
        insert_if_missing(tx, UserInfo, user_id=user_id)
    for name, value in changes.items():
        if not _store_whole(tx, user_id, name, value):
            raise InvalidRequest("unfit_text", field="nickName" if name == "nick_name" else name)


def _store_whole(tx: Transaction, user_id: int, name: str, value: Any) -> bool:
    """False if the column cannot hold the value, as with an emoji in utf8mb3."""
    table, key = (User, User.id) if name in _ON_THE_CARD else (UserInfo, UserInfo.user_id)
    try:
        tx.execute(update(table).where(key == user_id).values({name: value}))
    except DBAPIError as error:
        if is_unfit_text(error):
            return False
        raise
    # Outside its strict mode, MySQL stores "?" or cuts the text short, and reports no error.
    stored = select(getattr(table, name)).where(key == user_id)
    return not isinstance(value, str) or tx.scalar(stored) == value
