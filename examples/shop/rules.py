from flask import Flask

import cooling_off
from chinese import _
from hmdp import Refused, signals, users
from models import Coupon, Order, db


def give_a_coupon(app: Flask, user: users.UserRecord) -> None:
    db.session.add(Coupon(user_id=user.id))
    db.session.commit()


def before_delete(app: Flask, user: users.UserRecord) -> None:
    if db.session.scalar(db.select(Order).filter_by(user_id=user.id, shipped=False)):
        raise Refused(_("Wait until your orders have been shipped."))
    cooling_off.postpone(app, user)


def connect(app: Flask) -> None:
    signals.registered.connect(give_a_coupon, app)
    signals.before_delete.connect(before_delete, app)
    signals.logged_in.connect(cooling_off.cancel, app)
