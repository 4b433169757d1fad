"""Send a code, log in, log out."""

from flask import Blueprint, Response, g, request

from hmdp.errors import Refusal
from hmdp.flows import accounts, services
from hmdp.flows.login import Options, log_in_with_code, log_in_with_password
from hmdp.flows.send_code import send_code
from hmdp.flows.several_cookies import live_sessions
from hmdp.web import browser, schemas
from hmdp.web.envelope import ok
from hmdp.web.hooks import public
from hmdp.web.inputs import gives, takes
from hmdp.web.visitors import visitor

blueprint = Blueprint("hmdp_login", __name__, url_prefix="/user")


@blueprint.post("/code")
@public
@takes(schemas.CodeRequest(), query=True)
def code(phone: str) -> Response:
    """Send a code. The query may give `phone` instead. `retryAfter` is the cooldown."""
    send_code(services.current(), phone, visitor())
    return ok(retryAfter=services.current().settings.code_cooldown)


@blueprint.post("/me/code")
def own_code() -> Response:
    """Send a code to your own phone, as proof for a change."""
    send_code(services.current(), accounts.existing(g.user.id).phone, visitor())
    return ok(retryAfter=services.current().settings.code_cooldown)


@blueprint.post("/login")
@public
@gives({"type": "string", "description": "The token"})
@takes(schemas.Login())
def login(
    phone: str, client: str, remember: bool, cookie: bool, code: str = "", password: str = ""
) -> Response:
    """Log in with a code or a password. A code registers an unknown phone."""
    app = services.current()
    method, log_in = ("code", log_in_with_code) if code else ("password", log_in_with_password)
    overwritten = browser.cookie_tokens(request.environ) if cookie else []
    try:
        options = Options(client, remember, instead_of=live_sessions(app, overwritten))
        token = log_in(app, phone, code or password, visitor(), options)
    except Refusal as refusal:
        app.metrics.logins.labels(method, refusal.code).inc()
        raise
    app.metrics.logins.labels(method, "ok").inc()
    if not cookie:
        return ok(token)
    longest = min(app.settings.remember_ttl, app.settings.session_lifetime)
    browser.set_cookie(request.environ, token, max_age=longest if remember else None)
    return ok()


@blueprint.post("/logout")
def logout() -> Response:
    """End this session."""
    app, cookies = services.current(), browser.cookie_tokens(request.environ)
    # A second live cookie would keep the browser logged in.
    for user in live_sessions(app, cookies) if len(cookies) > 1 else [g.user]:
        app.sessions.end(user.id, user.ref)
    browser.clear_cookie(request.environ)
    return ok()
