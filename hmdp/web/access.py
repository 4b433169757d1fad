"""Who is logged in, and which routes need no login: the tutorial's `excludePathPatterns`."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import current_app, request
from werkzeug.routing import Rule

from hmdp.core.errors import NotLoggedIn, Refusal
from hmdp.core.services import current_services
from hmdp.sessions.types import SessionUser
from hmdp.web.host import is_ours

View = TypeVar("View", bound=Callable[..., Any])
LOGIN_RESULT = "hmdp.found"  # in the environ: the user, or why there is none


def public(view: View) -> View:
    """Open a view to visitors who are not logged in. There, `g.user` may be None."""
    view.__dict__["is_public"] = True
    return view


def is_public(view: Callable[..., Any]) -> bool:
    return getattr(view, "is_public", False)


def needs_no_login(rule: Rule) -> bool:
    if is_public(current_app.view_functions[rule.endpoint]) or _is_a_public_file(rule):
        return True
    if request.method == "OPTIONS" and getattr(rule, "provide_automatic_options", False):
        return True  # a CORS preflight never carries a login
    # PUBLIC_PATHS never opens our routes, or a route on a subdomain such as a staff site.
    if is_ours(rule.endpoint) or rule.subdomain:
        return False
    return request.path in current_services().settings.public_paths


def _is_a_public_file(rule: Rule) -> bool:
    name, _, view = rule.endpoint.rpartition(".")
    owner = current_app.blueprints.get(name, current_app)
    if view != "static" or not owner.has_static_folder:
        return False
    # Under create_app a blueprint's files need a login, and applications may rely on that.
    return not name or not current_services().owns_app


def session_user() -> SessionUser | None:
    """Return the user whom the first hook found. A host may have overwritten `g.user`."""
    found = request.environ.get(LOGIN_RESULT)
    return found if isinstance(found, SessionUser) else None


def logged_in_user() -> SessionUser:
    if user := session_user():
        return user
    raise why_no_user()


def why_no_user() -> Refusal:
    """Return the refusal that the first hook saved, or else a plain NotLoggedIn."""
    return request.environ.get(LOGIN_RESULT) or NotLoggedIn()
