"""The column types that our models share, and the one row about this installation."""

import secrets
import time

from sqlalchemy import (
    BigInteger,
    Dialect,
    Integer,
    SmallInteger,
    String,
    TypeDecorator,
    select,
)
from sqlalchemy.dialects import mysql
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.core.db.engine import Database, Record
from hmdp.core.db.orm import Model
from hmdp.core.db.statements import insert_if_missing

# SQLite numbers rows only in a column declared exactly INTEGER.
Id = (
    BigInteger()
    .with_variant(Integer(), "sqlite")
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
)
Count = Integer().with_variant(mysql.INTEGER(unsigned=True), "mysql", "mariadb")


class Flag(TypeDecorator[int]):
    """The tutorial's tinyint(1). It converts True and False, which PostgreSQL would refuse."""

    impl = SmallInteger().with_variant(mysql.TINYINT(1), "mysql", "mariadb")
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> int | None:
        return None if value is None else int(value)


class Installation(Model):
    __tablename__ = "hmdp_site"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # always 1
    # The installation id. It tells our keys from those of another database in the same Redis.
    name: Mapped[str] = mapped_column(String(8), default=lambda: secrets.token_hex(4))
    longest_lifetime: Mapped[int] = mapped_column(BigInteger, default=0)
    tails_up_to: Mapped[int] = mapped_column(Id, default=0)  # the last id in hmdp_phone_tail
    activity_since: Mapped[int | None] = mapped_column(BigInteger, default=lambda: int(time.time()))
    verified_up_to: Mapped[int | None] = mapped_column(BigInteger)  # the last id before `code_at`
    strict_dormancy_since: Mapped[int | None] = mapped_column(BigInteger)


def read_installation(db: Database) -> Record:
    if row := db.first(select(Installation)):
        return row
    with db.transaction() as tx:
        insert_if_missing(tx, Installation, id=1)
        return tx.execute(select(Installation)).one()
