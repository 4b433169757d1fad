"""Your own routes under create_app. Run: flask --app examples/own_blueprint.py run"""

from flask import Blueprint, g

from hmdp import create_app, public

shop = Blueprint("shop", __name__, url_prefix="/shop")


@shop.get("/orders")  # protected, like every route that is not marked
def orders() -> dict[str, object]:
    return {"owner": g.user.id, "name": g.user.nick_name}


@shop.get("/hours")
@public
def hours() -> dict[str, object]:
    return {"open": "09:00", "loggedIn": g.user is not None}


app = create_app()
app.register_blueprint(shop)
