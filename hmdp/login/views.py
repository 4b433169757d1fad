"""Send a code, log in, log out."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flask import Response, request

from hmdp.accounts import queries as accounts
from hmdp.core.phone import mask, spell_out
from hmdp.core.services import current_services
from hmdp.login.codes.delivery import Progress
from hmdp.login.codes.records import state_of
from hmdp.login.codes.rules import CodeRequest
from hmdp.login.log_in import log_in_with_code, log_in_with_password
from hmdp.login.rules.proofs import Code, Password, with_any
from hmdp.login.send_code import send_code
from hmdp.login.web.attempt import attempt
from hmdp.login.web.cookies import log_out_of_this_browser
from hmdp.login.web.schemas import TOKEN, CodeForm, DeliveryState, LoginForm
from hmdp.web import browser
from hmdp.web.access import logged_in_user, public
from hmdp.web.envelope import ok
from hmdp.web.host import OurBlueprint
from hmdp.web.inputs import gives, takes
from hmdp.web.visitors import visitor

blueprint = OurBlueprint("hmdp_login", __name__, url_prefix="/user")


@blueprint.post("/code")
@public
@takes(CodeForm(), query=True)
def code(phone: str, agree: bool, challenge: str) -> Response:
    """Send a code. The query may give `phone` instead.

    The answer has `retryAfter`, which is the cooldown, and `delivery`, with an `id` and a `state`.
    """
    delivery = send_code(current_services(), phone, CodeRequest(visitor(), agree, challenge))
    return _sent(delivery, phone, shown_as=spell_out)


@blueprint.post("/me/code")
def own_code() -> Response:
    """Send a code to your own phone, as proof for a change."""
    services = current_services()
    phone = accounts.existing(services.db, logged_in_user().id).phone
    delivery = send_code(services, phone, CodeRequest(visitor()))
    return _sent(delivery, phone, shown_as=mask)


def _sent(delivery: Progress, phone: str, *, shown_as: Callable[[str], str]) -> Response:
    cooldown = current_services().settings.code_cooldown
    shown = {"recipient": shown_as(phone)} if browser.OUR_PAGE in request.environ else {}
    return ok(retryAfter=cooldown, delivery=delivery._asdict(), **shown)


@blueprint.get("/code/<delivery_id>")
@public
@gives(DeliveryState())
def delivery_state(delivery_id: str) -> Response:
    """What has become of a code's message, by the `id` that its send gave."""
    return ok({"state": state_of(current_services(), delivery_id)})


@blueprint.post("/login")
@public
@gives(TOKEN)
@takes(LoginForm())
def login(phone: str, proofs: list[Code | Password], cookie: bool, **options: Any) -> Response:
    """Log in with a code or a password. A code registers an unknown phone."""
    token = with_any(proofs, partial(_log_in, phone, cookie=cookie, **options))
    return ok(None if cookie else token)


def _log_in(phone: str, proof: Code | Password, **options: Any) -> str:
    if isinstance(proof, Code):
        flow = partial(log_in_with_code, current_services(), phone, proof.digits)
        return attempt(flow, method="code", proved=["code"], **options)
    flow = partial(log_in_with_password, current_services(), phone, proof.text)
    return attempt(flow, method="password", proved=["password"], **options)


@blueprint.post("/logout")
def logout() -> Response:
    """End this session."""
    log_out_of_this_browser()
    return ok()
