"""`/user/login/wechat`, and seeing and removing one's own tie."""

from typing import Any, ClassVar

from flask import Response, current_app
from marshmallow import fields
from marshmallow.validate import Length, OneOf

from hmdp.addons.wechat import ties
from hmdp.addons.wechat.login import log_in_with_wechat
from hmdp.db.accounts import Account
from hmdp.errors import WrongCode
from hmdp.flows.login_rules import CLIENTS
from hmdp.flows.services import current_services
from hmdp.store.limits import Budget
from hmdp.web import refusals
from hmdp.web.envelope import ok
from hmdp.web.host import OurBlueprint
from hmdp.web.inputs import gives, takes
from hmdp.web.open_routes import public
from hmdp.web.schemas import Line, SessionOptions, Tick
from hmdp.web.session_user import logged_in_user
from hmdp.web.shapes import TOKEN
from hmdp.web.visitors import visitor

API = "hmdp.wechat"  # in app.extensions
blueprint = OurBlueprint("hmdp_wechat", __name__, url_prefix="/user")
refusals.answer_errors_of(blueprint)


class WeChatLogin(SessionOptions):
    example: ClassVar[dict[str, Any]] = {"code": "from wx.login"}
    rules: ClassVar[dict[str, str]] = {"code": "bad_wechat_code"}
    code = Line(required=True, validate=Length(1, 256))
    phone_code = Line(data_key="phoneCode", load_default=None, validate=Length(1, 256))
    client = fields.String(load_default="app", validate=OneOf(CLIENTS))
    agree = Tick(load_default=False, metadata={"description": "Consent, where the site has terms"})


@blueprint.post("/login/wechat")
@public
@gives(TOKEN)
@takes(WeChatLogin())
def login(code: str, phone_code: str | None, **options: Any) -> Response:
    """Log in from a mini program. The first time, add the `phoneCode` from `getPhoneNumber`."""
    # Made-up codes would spend the mini program's quota, so they count as wrong codes do.
    limits = current_services().limits
    guesses = [limits.code_guesses_from(visitor().network)]
    paid = limits.charge(Budget(guesses))
    try:
        token = log_in_with_wechat(current_app.extensions[API], code, phone_code, **options)
    except WrongCode:
        guesses = []
        raise
    finally:
        limits.refund(guesses, paid.at)
    return ok(None if options["cookie"] else token)


@blueprint.get("/wechat")
def own_tie() -> Response:
    """The `openid` that opens your account, and `tiedAt`. Without one there is no `data`."""
    return ok(ties.describe(logged_in_user().id))


@blueprint.delete("/wechat")
def untie() -> Response:
    """Stop that WeChat identity from opening your account."""
    ties.remove(logged_in_user().id, visitor())
    return ok()


def card(account: Account, **_: Any) -> dict[str, Any]:
    return {"tie": ties.describe(account.id)}
