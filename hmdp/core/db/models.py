"""The base of our models, and the column types that they share."""

from sqlalchemy import BigInteger, Dialect, Integer, SmallInteger, TypeDecorator
from sqlalchemy.dialects import mysql
from sqlalchemy.orm import DeclarativeBase

# SQLite numbers rows only in a column declared exactly INTEGER.
Id = (
    BigInteger()
    .with_variant(Integer(), "sqlite")
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
)
Count = Integer().with_variant(mysql.INTEGER(unsigned=True), "mysql", "mariadb")


class Flag(TypeDecorator[int]):
    """The tutorial's tinyint(1). It takes True and False, which PostgreSQL would not convert."""

    impl = SmallInteger().with_variant(mysql.TINYINT(1), "mysql", "mariadb")
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> int | None:
        return None if value is None else int(value)


class Base(DeclarativeBase):
    pass
