"""Tables. The two `tb_*` are the tutorial's and are never altered; ours begin with `hmdp_`."""

import secrets
import time
from datetime import date, datetime
from typing import Any

from sqlalchemy import (
    TIMESTAMP,
    BigInteger,
    Dialect,
    Index,
    Integer,
    SmallInteger,
    String,
    Text,
    TypeDecorator,
    UniqueConstraint,
    func,
)
from sqlalchemy.dialects import mysql
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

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


class Timestamped:
    create_time: Mapped[datetime] = mapped_column(TIMESTAMP, default=func.now(), deferred=True)
    update_time: Mapped[datetime] = mapped_column(
        TIMESTAMP, default=func.now(), onupdate=func.now(), deferred=True
    )


class User(Timestamped, Base):
    __tablename__ = "tb_user"
    __table_args__ = (UniqueConstraint("phone", name="uniqe_key_phone"),)

    id: Mapped[int] = mapped_column(Id, primary_key=True)
    phone: Mapped[str] = mapped_column(String(16))
    password: Mapped[str | None] = mapped_column(String(128), default="")
    nick_name: Mapped[str | None] = mapped_column(String(32), default="")
    icon: Mapped[str | None] = mapped_column(String(255), default="")


class UserInfo(Timestamped, Base):
    __tablename__ = "tb_user_info"

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    city: Mapped[str | None] = mapped_column(String(64), default="")
    introduce: Mapped[str | None] = mapped_column(String(128))
    fans: Mapped[int | None] = mapped_column(Count, default=0)
    followee: Mapped[int | None] = mapped_column(Count, default=0)
    gender: Mapped[int | None] = mapped_column(Flag)
    birthday: Mapped[date | None]
    credits: Mapped[int | None] = mapped_column(Count, default=0)
    level: Mapped[int | None] = mapped_column(Flag, default=0)


class Standing(Base):
    """What we know of a user beyond `tb_user`. Most users have no row. It outlives a deletion."""

    __tablename__ = "hmdp_standing"
    __table_args__ = (Index("hmdp_standing_former_phone", "former_phone"),)

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    is_admin: Mapped[bool] = mapped_column(default=False)
    demotions: Mapped[int] = mapped_column(default=0)
    banned: Mapped[bool] = mapped_column(default=False)
    deleted: Mapped[bool] = mapped_column(default=False)
    profile_edited: Mapped[bool] = mapped_column(default=False)
    # Goes up with each ban, deletion, and change of credentials: logins under way then fail.
    generation: Mapped[int] = mapped_column(default=0)
    # In seconds, but each sweep moves it on by one at least, so that it also orders them.
    swept_at: Mapped[int | None] = mapped_column(BigInteger)
    sweep_reason: Mapped[str | None] = mapped_column(String(16))
    # The id of the session whose change is committed, but whose sweep has not finished.
    sweep_owed_by: Mapped[str | None] = mapped_column(String(16))
    # Such as "passkey totp". It is here so that a login learns of them with no further query.
    factors: Mapped[str | None] = mapped_column(String(64))
    # The number that its new holder took off this account, until the account gets another.
    former_phone: Mapped[str | None] = mapped_column(String(16))


class Activity(Base):
    __tablename__ = "hmdp_activity"

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    at: Mapped[int] = mapped_column(BigInteger)
    # The last SMS code that the account passed, and its number. An admin's move leaves "" there.
    code_at: Mapped[int | None] = mapped_column(BigInteger)
    code_phone: Mapped[str | None] = mapped_column(String(16))
    # When the account was made, or an admin last said that its owner holds the number.
    vouched_at: Mapped[int | None] = mapped_column(BigInteger)


class EndingRow(Base):
    """See `Ending` in endings.py."""

    __tablename__ = "hmdp_ending"
    __table_args__ = (
        Index("hmdp_ending_user", "user_id", "session_id"),
        Index("hmdp_ending_at", "at"),
    )

    id: Mapped[int] = mapped_column(Id, primary_key=True)
    at: Mapped[int] = mapped_column(BigInteger)
    user_id: Mapped[int] = mapped_column(Id)
    reason: Mapped[str] = mapped_column(String(16))
    session_id: Mapped[str | None] = mapped_column(String(16))
    cutoff: Mapped[int | None] = mapped_column(BigInteger)
    kept_id: Mapped[str | None] = mapped_column(String(16))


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


class PhoneTail(Base):
    __tablename__ = "hmdp_phone_tail"

    tail: Mapped[str] = mapped_column(String(4), primary_key=True)
    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)


class AuditEntry(Base):
    __tablename__ = "hmdp_audit"
    __table_args__ = (Index("hmdp_audit_user", "user_id", "id"), Index("hmdp_audit_at", "at"))

    id: Mapped[int] = mapped_column(Id, primary_key=True)
    at: Mapped[int] = mapped_column(BigInteger)
    user_id: Mapped[int | None] = mapped_column(Id)
    action: Mapped[str] = mapped_column(String(32))
    actor: Mapped[str] = mapped_column(String(80))
    detail: Mapped[str] = mapped_column(String(80))
    address: Mapped[str] = mapped_column(String(45))
    network: Mapped[str | None] = mapped_column(String(45))
    method: Mapped[str | None] = mapped_column(String(32))  # of a login
    ended_address: Mapped[str | None] = mapped_column(String(45))  # `address` is the actor's
    attempts: Mapped[int | None]  # how many failed attempts the entry stands for


class Consent(Base):
    __tablename__ = "hmdp_consent"
    __table_args__ = (Index("hmdp_consent_user", "user_id"),)

    id: Mapped[int] = mapped_column(Id, primary_key=True)
    user_id: Mapped[int] = mapped_column(Id)
    at: Mapped[int] = mapped_column(BigInteger)
    terms_url: Mapped[str] = mapped_column(Text)
    privacy_url: Mapped[str] = mapped_column(Text)


class ServiceKey(Base):
    __tablename__ = "hmdp_service_key"
    __table_args__ = (UniqueConstraint("digest", name="hmdp_service_key_digest"),)

    name: Mapped[str] = mapped_column(String(64), primary_key=True)
    digest: Mapped[str] = mapped_column(String(64))
    scope: Mapped[str] = mapped_column(String(16))
    created_at: Mapped[int] = mapped_column(BigInteger)
    made_by: Mapped[str | None] = mapped_column(String(80))  # an actor, as in the audit trail


class Block(Base):
    __tablename__ = "hmdp_block"

    pattern: Mapped[str] = mapped_column(String(64), primary_key=True)
    created_at: Mapped[int] = mapped_column(BigInteger)


def include_object(
    item: Any, name: str | None, type_: str, reflected: bool, compare_to: Any
) -> bool:
    """For an application's own Alembic: False for our tables, which only our migrations touch."""
    if type_ != "table":
        return True
    # By name too, since a newer release's tables may be there during a rolling upgrade.
    return name not in Base.metadata.tables and not str(name).startswith("hmdp_")
