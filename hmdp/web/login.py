"""Send a code, log in, log out."""

from functools import partial
from typing import Any

from flask import Response, request

from hmdp.db import accounts
from hmdp.flows.delivery_record import state_of
from hmdp.flows.ending import end_sessions
from hmdp.flows.login import log_in_with_code, log_in_with_password
from hmdp.flows.proof import Code, Proof
from hmdp.flows.send_code import send_code
from hmdp.flows.send_rules import CodeRequest
from hmdp.flows.services import current_services
from hmdp.flows.several_cookies import live_sessions
from hmdp.web import browser, schemas, shapes
from hmdp.web.envelope import ok
from hmdp.web.host import OurBlueprint
from hmdp.web.inputs import gives, takes
from hmdp.web.login_attempt import attempt
from hmdp.web.open_routes import public
from hmdp.web.session_user import logged_in_user
from hmdp.web.visitors import visitor

blueprint = OurBlueprint("hmdp_login", __name__, url_prefix="/user")


@blueprint.post("/code")
@public
@takes(schemas.CodeRequest(), query=True)
def code(phone: str, agree: bool, challenge: str) -> Response:
    """Send a code. The query may give `phone` instead.

    The answer has `retryAfter`, which is the cooldown, and `delivery`, with an `id` and a `state`.
    """
    services = current_services()
    delivery = send_code(services, phone, CodeRequest(visitor(), agree, challenge))
    return ok(retryAfter=services.settings.code_cooldown, delivery=delivery._asdict())


@blueprint.post("/me/code")
def own_code() -> Response:
    """Send a code to your own phone, as proof for a change."""
    services = current_services()
    phone = accounts.existing(services.db, logged_in_user().id).phone
    delivery = send_code(services, phone, CodeRequest(visitor()))
    return ok(retryAfter=services.settings.code_cooldown, delivery=delivery._asdict())


@blueprint.get("/code/<delivery_id>")
@public
@gives(shapes.DeliveryState())
def delivery_state(delivery_id: str) -> Response:
    """What has become of a code's message, by the `id` that its send gave."""
    return ok({"state": state_of(current_services(), delivery_id)})


@blueprint.post("/login")
@public
@gives({"type": "string", "description": "The token"})
@takes(schemas.Login())
def login(phone: str, proof: Proof, cookie: bool, **options: Any) -> Response:
    """Log in with a code or a password. A code registers an unknown phone."""
    services = current_services()
    if isinstance(proof, Code):
        method, flow = "code", partial(log_in_with_code, services, phone, proof.digits)
    else:
        method, flow = "password", partial(log_in_with_password, services, phone, proof.text)
    token = attempt(flow, method=method, cookie=cookie, **options)
    return ok(None if cookie else token)


@blueprint.post("/logout")
def logout() -> Response:
    """End this session."""
    services, cookies = current_services(), browser.cookie_tokens(request.environ)
    # A second live cookie would keep the browser logged in.
    for user in live_sessions(services, cookies) if len(cookies) > 1 else [logged_in_user()]:
        end_sessions(services, user.id, [user.ref])
    browser.clear_cookie(request.environ)
    return ok()
