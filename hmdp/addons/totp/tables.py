"""The table of authenticator apps."""

from sqlalchemy import BigInteger, String
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.accounts.models import Base, Id
from hmdp.addons.factors.models import OfEveryFactor


class Totp(OfEveryFactor, Base):
    __tablename__ = "hmdp_totp"

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    sealed_secret: Mapped[str] = mapped_column(String(255))
    last_step: Mapped[int] = mapped_column(BigInteger)  # this one and all before it are spent
