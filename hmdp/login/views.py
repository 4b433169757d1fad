"""The tutorial's UserController: send a code, log in, log out."""

from contextlib import suppress
from typing import Any

from flask import Response, request

from hmdp.accounts import queries as accounts
from hmdp.core.errors import AnotherStep, RateLimited, WrongCode, WrongPassword
from hmdp.core.phone import mask, spell_out
from hmdp.core.services import current_services
from hmdp.login.codes.delivery import DeliveryStatus
from hmdp.login.codes.records import state_of
from hmdp.login.codes.rules import CodeRequest
from hmdp.login.log_in import log_in_with_code, log_in_with_password
from hmdp.login.send_code import send_code
from hmdp.login.web import plain_forms, schemas
from hmdp.login.web.attempt import login_attempt, token_answer
from hmdp.login.web.cookies import log_out_of_this_browser
from hmdp.web import OurBlueprint, browser, gives, logged_in_user, ok, public, takes, visitor

blueprint = OurBlueprint("hmdp_login", __name__, url_prefix="/user", docs_order=10)
plain_forms.accept_on(blueprint, form_page="hmdp_pages.login")  # without JavaScript


@blueprint.post("/code", operation_id="sendCode")
@public
@gives(**schemas.SENT)
@takes(schemas.CodeForm(), query=True)
def code(phone: str, agree: bool, challenge: str) -> Response:
    """Send a code. The query may give `phone` instead."""
    delivery = send_code(current_services(), phone, CodeRequest(visitor(), agree, challenge))
    return _sent(delivery, phone)


@blueprint.post("/login", operation_id="logIn")
@public
@gives(schemas.TOKEN)
@takes(schemas.LoginForm())
def login(phone: str, code: str = "", password: str = "", **options: Any) -> Response:
    """Log in with a code or a password. A code registers an unknown phone."""
    if not code:
        return _by_password(phone, password, **options)
    try:
        return _by_code(phone, code, **options)
    except (WrongCode, RateLimited, AnotherStep):
        if password:  # both fields are filled in, and one right proof is enough
            with suppress(WrongPassword, RateLimited):
                return _by_password(phone, password, **options)
        raise


def _by_code(phone: str, code: str, **options: Any) -> Response:
    with login_attempt("code", proved=["code"], phone=phone, **options) as login:
        token = log_in_with_code(current_services(), phone, code, login)
    return token_answer(token, login)


def _by_password(phone: str, password: str, **options: Any) -> Response:
    with login_attempt("password", proved=["password"], phone=phone, **options) as login:
        token = log_in_with_password(current_services(), phone, password, login)
    return token_answer(token, login)


@blueprint.post("/logout", operation_id="logOut")
def logout() -> Response:
    """End this session."""
    log_out_of_this_browser()
    return ok()


@blueprint.post("/me/code", operation_id="sendOwnCode")
@gives(**schemas.SENT)
def own_code() -> Response:
    """Send a code to your own phone, as proof for a change."""
    services = current_services()
    phone = accounts.existing(services.db, logged_in_user().id).phone
    delivery = send_code(services, phone, CodeRequest(visitor()))
    return _sent(delivery, phone, is_masked=True)


@blueprint.get("/code/<delivery_id>", operation_id="getDelivery")
@public
@gives(schemas.DeliveryState())
def delivery_state(delivery_id: str) -> Response:
    """What has become of a code's message, by the `id` that its send gave."""
    return ok({"state": state_of(current_services(), delivery_id)})


def _sent(delivery: DeliveryStatus, phone: str, *, is_masked: bool = False) -> Response:
    told = {"retryAfter": current_services().settings.code_cooldown, "delivery": delivery._asdict()}
    if browser.OUR_PAGE in request.environ:  # which shows where the code went
        told["recipient"] = mask(phone) if is_masked else spell_out(phone)
    return ok(**told)
