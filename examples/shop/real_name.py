"""Ask for a real name. It has its own table, because any logged-in user can read a nickname."""

from flask import Blueprint, Response, abort, g, redirect, render_template, request, url_for

from hmdp import users
from models import Customer, db

blueprint = Blueprint("real_name", __name__)


@blueprint.app_template_global()
def real_name_of(user_id: int) -> str | None:
    return db.session.scalar(db.select(Customer.real_name).filter_by(user_id=user_id))


@blueprint.before_app_request
def ask_once() -> Response | None:
    # This runs after hmdp's two hooks. It leaves hmdp's own pages alone, so a user can log out.
    if request.blueprint == "shop" and g.user and not real_name_of(g.user.id):
        return None if request.endpoint == "shop.terms" else redirect(url_for("real_name.form"))
    return None


@blueprint.get("/welcome")
def form() -> str:
    return render_template("welcome.html")


@blueprint.post("/welcome")
def save() -> Response:
    name = " ".join(request.form["real_name"].split())
    if not 0 < len(name) <= 64 or not name.isprintable():
        abort(400, "A name is one line of 1 to 64 characters.")
    if nickname := request.form["nickname"].strip():
        # This comes before our own write, whose lock would block it.
        users.update(g.user.id, nick_name=nickname)
    db.session.merge(Customer(user_id=g.user.id, real_name=name))
    db.session.commit()
    return redirect(url_for("shop.home"))
