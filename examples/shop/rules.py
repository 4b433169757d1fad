from flask import Flask

from hmdp import Refused, signals, users
from models import Coupon, Order, db


def give_a_coupon(app: Flask, user: users.UserRecord) -> None:
    db.session.add(Coupon(user_id=user.id))
    db.session.commit()


def wait_for_open_orders(app: Flask, user: users.UserRecord) -> None:
    if db.session.scalar(db.select(Order).filter_by(user_id=user.id, shipped=False)):
        raise Refused("You can delete your account once your orders have been shipped.")


def connect(app: Flask) -> None:
    signals.registered.connect(give_a_coupon, app)
    signals.before_delete.connect(wait_for_open_orders, app)
