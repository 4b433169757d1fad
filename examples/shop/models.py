from datetime import date

from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from hmdp import User

db = SQLAlchemy()


class Coupon(db.Model):
    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"))


class Order(db.Model):
    __tablename__ = "orders"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"))
    tea: Mapped[str] = mapped_column(String(32))
    price: Mapped[int]
    shipped: Mapped[bool] = mapped_column(default=False)
    form_key: Mapped[str | None] = mapped_column(String(32), unique=True, index=True)


class Customer(db.Model):
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"), primary_key=True)
    real_name: Mapped[str] = mapped_column(String(64))


class Leaver(db.Model):
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"), primary_key=True)
    day: Mapped[date]
