import secrets

from flask import Blueprint, Response, abort, flash, g, redirect, render_template, request, url_for
from sqlalchemy.exc import IntegrityError

from chinese import _
from hmdp import role_required, users
from models import Coupon, Customer, Order, db

shop = Blueprint("shop", __name__)
PRICES = {"Longjing": 88, "Tieguanyin": 64, "Pu'er": 120}
DISCOUNT = 10


@shop.get("/")
def home() -> str:
    # This path is public, so g.user may be None.
    coupon = g.user and db.session.scalar(db.select(Coupon).filter_by(user_id=g.user.id))
    # Each Buy form carries a random key, so that a double click orders once.
    teas = [(tea, price, secrets.token_hex(16)) for tea, price in PRICES.items()]
    return render_template("home.html", teas=teas, discount=DISCOUNT, has_coupon=bool(coupon))


@shop.get("/terms")
def terms() -> str:
    return render_template("terms.html")


@shop.post("/orders")
def buy() -> Response:
    tea = request.form["tea"]
    if tea not in PRICES:
        abort(404, "We do not sell that tea.")
    # Deleting the coupon, rather than reading it, lets only one of two racing orders use it.
    used = db.session.execute(db.delete(Coupon).filter_by(user_id=g.user.id)).rowcount
    price, key = PRICES[tea] - DISCOUNT * used, request.form["form_key"][:32]
    db.session.add(Order(user_id=g.user.id, tea=tea, price=price, form_key=key))
    try:
        db.session.commit()
        flash(_("Thank you. Your {} is ordered.", _(tea)))
    except IntegrityError:  # a double click or Back sent this form again
        db.session.rollback()
        db.first_or_404(db.select(Order).filter_by(user_id=g.user.id, form_key=key))
        flash(_("That order is placed. For another, press Buy again."))
    return redirect(url_for(".orders"))


@shop.get("/orders")
def orders() -> str:
    own = db.session.scalars(db.select(Order).filter_by(user_id=g.user.id))
    return render_template("orders.html", orders=own)


@shop.get("/staff")
@role_required("staff")
def staff() -> str:
    waiting = db.session.scalars(db.select(Order).filter_by(shipped=False)).all()
    rows = [(o, db.session.get(Customer, o.user_id), users.get(o.user_id)) for o in waiting]
    return render_template("staff.html", rows=rows)


@shop.post("/staff/orders/<int:order_id>/ship")
@role_required("staff")
def ship(order_id: int) -> Response:
    db.get_or_404(Order, order_id).shipped = True
    db.session.commit()
    return redirect(url_for(".staff"))
