"""What the first hook found. Our own code reads it here, as a host may set `g.user` itself."""

from flask import request

from hmdp.core.errors import NotLoggedIn, Refusal
from hmdp.sessions.types import SessionUser

FOUND = "hmdp.found"  # in the environ: the user, or why there is none


def session_user() -> SessionUser | None:
    found = request.environ.get(FOUND)
    return found if isinstance(found, SessionUser) else None


def logged_in_user() -> SessionUser:
    if user := session_user():
        return user
    raise why_no_user()


def why_no_user() -> Refusal:
    return request.environ.get(FOUND) or NotLoggedIn()
