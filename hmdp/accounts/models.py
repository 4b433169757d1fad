"""Tables. The two `tb_*` are the tutorial's and are never altered; ours begin with `hmdp_`."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import TIMESTAMP, BigInteger, Index, String, Text, UniqueConstraint, func
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.core.db import Id, Model
from hmdp.core.db.models import Count, Flag

LONG_PASSWORD = "$hmdp-long$"


class Timestamped:
    create_time: Mapped[datetime] = mapped_column(TIMESTAMP, default=func.now(), deferred=True)
    update_time: Mapped[datetime] = mapped_column(
        TIMESTAMP, default=func.now(), onupdate=func.now(), deferred=True
    )


class User(Timestamped, Model):
    __tablename__ = "tb_user"
    __table_args__ = (UniqueConstraint("phone", name="uniqe_key_phone"),)

    id: Mapped[int] = mapped_column(Id, primary_key=True)
    phone: Mapped[str] = mapped_column(String(16))
    password: Mapped[str | None] = mapped_column(String(128), default="")
    nick_name: Mapped[str | None] = mapped_column(String(32), default="")
    icon: Mapped[str | None] = mapped_column(String(255), default="")


class UserInfo(Timestamped, Model):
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


class AccountState(Model):
    """What we know of a user beyond `tb_user`. Most users have no row. It survives a deletion.

    Some columns have older names in the database, so `key` gives the name that code uses.
    """

    __tablename__ = "hmdp_standing"
    __table_args__ = (
        Index("hmdp_standing_former_phone", "former_phone"),
        Index("hmdp_standing_previous_phone", "previous_phone"),
    )

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    is_admin: Mapped[bool] = mapped_column(default=False)
    demotions: Mapped[int] = mapped_column(default=0)
    banned: Mapped[bool] = mapped_column(default=False)
    deleted: Mapped[bool] = mapped_column(default=False)
    profile_edited: Mapped[bool] = mapped_column(default=False)
    # It rises with each ban, deletion and change of credentials, so that logins in progress fail.
    credential_version: Mapped[int] = mapped_column(
        "generation", key="credential_version", default=0
    )
    # The time of the last revoke-all, in seconds. Each one is at least a second after the last.
    revoked_all_at: Mapped[int | None] = mapped_column("swept_at", BigInteger, key="revoked_all_at")
    revoke_all_reason: Mapped[str | None] = mapped_column(
        "sweep_reason", String(16), key="revoke_all_reason"
    )
    # The id of the session whose change is committed, while the other sessions are not yet ended.
    revoke_pending_for: Mapped[str | None] = mapped_column(
        "sweep_owed_by", String(16), key="revoke_pending_for"
    )
    # Such as "passkey totp". This copy saves each login a query.
    factors: Mapped[str | None] = mapped_column(String(64))
    # The number that this account lost to its new holder. A new number clears it.
    former_phone: Mapped[str | None] = mapped_column(String(16))
    # The number before its last move, by which staff can still find it.
    previous_phone: Mapped[str | None] = mapped_column(String(16))
    # Every role but `admin`, such as "doctor support".
    roles: Mapped[str | None] = mapped_column(String(660))
    # An imported hash that `tb_user.password` cannot hold. It counts while that is `LONG_PASSWORD`.
    long_password: Mapped[str | None] = mapped_column(String(512))


class Activity(Model):
    __tablename__ = "hmdp_activity"

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    at: Mapped[int] = mapped_column(BigInteger)
    # The last SMS code that the account passed, and its number. An admin's move leaves "" there.
    code_at: Mapped[int | None] = mapped_column(BigInteger)
    code_phone: Mapped[str | None] = mapped_column(String(16))
    # When the account was made, or an admin last said that its owner holds the number.
    vouched_at: Mapped[int | None] = mapped_column(BigInteger)


class PhoneTail(Model):
    __tablename__ = "hmdp_phone_tail"

    tail: Mapped[str] = mapped_column(String(4), primary_key=True)
    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)


class AuditEntry(Model):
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
    second_step: Mapped[str | None] = mapped_column(String(16))  # of a login, such as `totp`
    ended_address: Mapped[str | None] = mapped_column(String(45))  # of an ended session
    attempts: Mapped[int | None]  # how many failed attempts the entry stands for


class Consent(Model):
    __tablename__ = "hmdp_consent"
    __table_args__ = (Index("hmdp_consent_user", "user_id"),)

    id: Mapped[int] = mapped_column(Id, primary_key=True)
    user_id: Mapped[int] = mapped_column(Id)
    at: Mapped[int] = mapped_column(BigInteger)
    terms_url: Mapped[str] = mapped_column(Text)
    privacy_url: Mapped[str] = mapped_column(Text)


def include_object(
    item: Any, name: str | None, type_: str, reflected: bool, compare_to: Any
) -> bool:
    """Tell an application's Alembic to skip our tables, which only our migrations may touch."""
    if type_ != "table":
        return True
    # By name too, since a newer release's tables may be there during a rolling upgrade.
    return name not in Model.metadata.tables and not str(name).startswith("hmdp_")
