"""`/user/login/wechat`, and making, seeing and removing one's own link."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from flask import Response
from marshmallow import fields
from marshmallow.validate import Length, OneOf

from hmdp.abuse.limits import Budget, Limits
from hmdp.addons.wechat import linking, links
from hmdp.addons.wechat.api import WeChat
from hmdp.addons.wechat.identities import MINI_PROGRAM, Identity
from hmdp.addons.wechat.login import log_in_with_wechat
from hmdp.core.errors import WrongCode
from hmdp.core.services import current_services
from hmdp.login.rules.proofs import Proofs
from hmdp.login.rules.session import CLIENTS
from hmdp.login.web.schemas import CONSENT, TOKEN, RecentlyProven, SessionOptions
from hmdp.web import OurBlueprint, gives, logged_in_user, ok, public, takes, visitor
from hmdp.web.schemas import Checkbox, Line, SixDigits

blueprint = OurBlueprint("hmdp_wechat", __name__, url_prefix="/user", docs_order=50)


class WeChatLogin(SessionOptions):
    example: ClassVar[dict[str, Any]] = {"code": "from wx.login"}
    rules: ClassVar[dict[str, str]] = {"code": "bad_wechat_code"}
    code = Line(required=True, validate=Length(1, 256))
    phone_code = Line(data_key="phoneCode", load_default=None, validate=Length(1, 256))
    client = fields.String(load_default="app", validate=OneOf(CLIENTS))
    agree = Checkbox(load_default=False, metadata=CONSENT)


class NewLink(RecentlyProven):
    example: ClassVar[dict[str, Any]] = {"code": "from wx.login", "smsCode": "123456"}
    rules: ClassVar[dict[str, str]] = {"code": "bad_wechat_code", "smsCode": "bad_code"}
    code_key = "smsCode"

    code = SixDigits(data_key=code_key)
    wechat_code = Line(data_key="code", required=True, validate=Length(1, 256))


@blueprint.post("/login/wechat", operation_id="logInWithWeChat")
@public
@gives(TOKEN)
@takes(WeChatLogin())
def login(code: str, phone_code: str | None, **options: Any) -> Response:
    """Log in from a mini program. The first time, add the `phoneCode` from `getPhoneNumber`."""
    with counting_wrong_codes():
        token = log_in_with_wechat(current_services()[WeChat], code, phone_code, **options)
    return ok(None if options["cookie"] else token)


@contextmanager
def counting_wrong_codes() -> Iterator[None]:
    """Count wrong codes against the IP, since made-up ones would spend WeChat's quota."""
    limits = current_services()[Limits]
    guesses = [limits.code_guesses_from(visitor().network)]
    paid = limits.charge(Budget(guesses))
    try:
        yield
    except WrongCode:
        guesses = []
        raise
    finally:
        limits.refund(guesses, paid.at)


@blueprint.post(
    "/wechat", endpoint="tie", operation_id="linkWeChat"
)  # a site's own templates may name these endpoints
@takes(NewLink())
def link(wechat_code: str, proofs: Proofs) -> Response:
    """Link the identity of a `code` from `wx.login` to your account, with a proof."""

    def ask_wechat() -> Identity:
        with counting_wrong_codes():
            return current_services()[WeChat].identify(MINI_PROGRAM, wechat_code)

    linking.link(logged_in_user(), visitor(), ask_wechat, proofs)
    return ok()


@blueprint.post("/wechat/allow", operation_id="allowWeChatLink")
@takes(RecentlyProven())
def allow(proofs: Proofs) -> Response:
    """For ten minutes, let one login with a `phoneCode` for your number link its identity."""
    linking.permit(logged_in_user(), visitor(), proofs=proofs)
    return ok()


@blueprint.get("/wechat", endpoint="own_tie", operation_id="getWeChatLink")
def own_link() -> Response:
    """Your link's `apps`, `tiedAt` and mini program's `openid`. Without one there is no `data`."""
    return ok(links.describe(logged_in_user().id))


@blueprint.delete("/wechat", endpoint="untie", operation_id="unlinkWeChat")
def unlink() -> Response:
    """Stop WeChat from opening your account, in every app."""
    links.remove(logged_in_user().id, visitor())
    return ok()
