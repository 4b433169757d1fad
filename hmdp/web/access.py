"""Who may use the admin routes and /metrics."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from flask import g, request

from hmdp.db import accounts, service_keys
from hmdp.errors import Forbidden, NotLoggedIn
from hmdp.flows.service_keys import KEY_FORM
from hmdp.flows.services import current_services
from hmdp.web.hooks import why_no_user
from hmdp.web.open_routes import View, public


def for_admins(*, or_service_scopes: tuple[str, ...] = ()) -> Callable[[View], View]:
    """Let in an admin's session, or a service key with one of these scopes."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            g.hmdp_actor = _service_name(or_service_scopes) or _admin_name()
            return view(*args, **kwargs)

        guarded.__dict__["service_scopes"] = or_service_scopes
        # The second hook knows only sessions, so it must leave the decision to us.
        return cast(View, public(guarded))

    return decorate


def _service_name(scopes: tuple[str, ...]) -> str | None:
    scheme, _, presented = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not KEY_FORM.fullmatch(presented.strip()):
        return None
    key = service_keys.find(current_services().db, presented.strip())
    if key is None:
        raise NotLoggedIn
    if key.scope not in scopes:
        raise Forbidden
    return f"service:{key.name}"


def _admin_name() -> str:
    if g.user is None:
        raise why_no_user()
    # Both are needed: the session's kind makes promotion take a new login with its short timeout,
    # and the database makes demotion work at once.
    account = accounts.by_id(current_services().db, g.user.id)
    if account is None or not account.is_admin or account.banned:
        raise Forbidden
    if g.user.kind.admin_term != account.demotions:
        raise Forbidden("admin_login_again")
    return f"admin:{account.id}"
