"""The one row of facts about the whole site."""

import secrets
import time

from sqlalchemy import BigInteger, String, select
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.core.db.engine import Database, Record
from hmdp.core.db.models import Base, Id
from hmdp.core.db.statements import insert_if_missing


class Site(Base):
    __tablename__ = "hmdp_site"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # always 1
    # Tells this database's sessions and marks from those of another that used the same Redis.
    name: Mapped[str] = mapped_column(String(8), default=lambda: secrets.token_hex(4))
    longest_lifetime: Mapped[int] = mapped_column(BigInteger, default=0)
    tails_up_to: Mapped[int] = mapped_column(Id, default=0)  # the last id in hmdp_phone_tail
    activity_since: Mapped[int | None] = mapped_column(BigInteger, default=lambda: int(time.time()))
    verified_up_to: Mapped[int | None] = mapped_column(BigInteger)  # users from before `code_at`
    strict_dormancy_since: Mapped[int | None] = mapped_column(BigInteger)


def read(db: Database) -> Record:
    with db.reading() as connection:
        if row := connection.execute(select(Site)).first():
            return row
    with db.transaction() as tx:
        insert_if_missing(tx, Site, id=1)
        return tx.execute(select(Site)).one()
