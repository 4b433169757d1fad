"""A user's own devices and credentials."""

from flask import Blueprint, Response, g, request

from hmdp.flows import audit, credentials, devices, services
from hmdp.web import browser, schemas, shapes
from hmdp.web.envelope import ok
from hmdp.web.inputs import gives, takes
from hmdp.web.visitors import visitor

blueprint = Blueprint("hmdp_account", __name__, url_prefix="/user")


@blueprint.get("/sessions")
@gives(shapes.SESSIONS)
def sessions() -> Response:
    """Your live sessions, newest first."""
    return ok(shapes.SESSIONS.dump(services.current().sessions.of_user(g.user.id)))


@blueprint.delete("/sessions/<session_id>")
def end_session(session_id: str) -> Response:
    """End one of your sessions."""
    devices.end_one(services.current(), g.user, session_id, visitor())
    return ok()


@blueprint.delete("/sessions")
def end_other_sessions() -> Response:
    """End all your sessions but this one."""
    devices.end_others(services.current(), g.user, visitor())
    return ok()


@blueprint.get("/activity")
@gives(shapes.OWN_ACTIVITY)
def activity() -> Response:
    """Your latest entries in the audit trail."""
    return ok(shapes.OWN_ACTIVITY.dump(audit.recent(services.current(), g.user.id)))


@blueprint.put("/password")
@takes(schemas.NewPassword())
def set_password(**given: str) -> Response:
    """Set a password, proved by `code` or `oldPassword`. Ends your other sessions."""
    credentials.set_password(services.current(), g.user, visitor(), **given)
    return ok()


@blueprint.put("/phone")
@takes(schemas.NewPhone())
def change_phone(**given: str) -> Response:
    """Change your phone, proved by `code` or `password`. Ends your other sessions."""
    credentials.change_phone(services.current(), g.user, visitor(), **given)
    return ok()


@blueprint.delete("/me")
@takes(schemas.Proof())
def delete_account(**given: str) -> Response:
    """Delete your account, proved by `code` or `password`."""
    credentials.delete_account(services.current(), g.user, visitor(), **given)
    browser.clear_cookie(request.environ)
    return ok()
