"""When each user agreed, and to which documents."""

import time
from collections.abc import Sequence

from sqlalchemy import insert, select

from hmdp.accounts.models import Consent
from hmdp.core.db.engine import Database, Record, Transaction


def of_user(db: Database, user_id: int) -> Sequence[Record]:
    query = select(Consent).where(Consent.user_id == user_id).order_by(Consent.id)
    with db.reading() as connection:
        return connection.execute(query).all()


def add_if_new(tx: Transaction, user_id: int, *, terms_url: str, privacy_url: str) -> bool:
    row = {"user_id": user_id, "terms_url": terms_url, "privacy_url": privacy_url}
    if tx.scalar(select(Consent.id).filter_by(**row).limit(1)):
        return False
    tx.execute(insert(Consent), {**row, "at": int(time.time())})
    return True
