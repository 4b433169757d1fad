"""The tables of recovery codes and enrolment links."""

from sqlalchemy import BigInteger, String
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.core.db import Id, Model


class OfEveryFactor:
    created_at: Mapped[int] = mapped_column(BigInteger)
    counts_for_admin: Mapped[bool]  # under ADMIN_SECOND_FACTOR


class RecoveryCode(OfEveryFactor, Model):
    __tablename__ = "hmdp_recovery_code"

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    digest: Mapped[str] = mapped_column(String(64), primary_key=True)
    used_at: Mapped[int | None] = mapped_column(BigInteger)
    is_unsaved: Mapped[bool | None]  # until the user confirms that they have kept the codes


class EnrolLink(Model):
    __tablename__ = "hmdp_enrol_link"

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    digest: Mapped[str] = mapped_column(String(64))
    expires_at: Mapped[int] = mapped_column(BigInteger)
    session_id: Mapped[str | None] = mapped_column(String(16))  # the session that opened it
