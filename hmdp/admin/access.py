"""Who may use the admin routes and /metrics."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, cast

from flask import current_app, request

from hmdp.abuse.fixed_codes import refuse_test_admin
from hmdp.accounts import queries as accounts
from hmdp.accounts.queries import Account
from hmdp.admin.service_keys import KEY_FORM, find_key
from hmdp.core.errors import Forbidden, NotLoggedIn
from hmdp.core.services import Services, current_services
from hmdp.sessions.types import SessionUser
from hmdp.web import logged_in_user, public
from hmdp.web.access import View, session_user, why_no_user
from hmdp.web.visitors import ACTOR


class AdminGuards(list[Callable[[Account, SessionUser], None]]):
    """What add-ons ask of an admin's session. Each raises a Refusal, or returns."""


def admin_required(view: View) -> View:
    """Let only admins in, even where the path is public."""
    guarded = _guarded(view, _admin_name)
    view.__dict__["needs_admin_guard"] = True
    return guarded


def guard_marked_views(services: Services) -> None:
    """Guard the views that have @admin_required above the route, where it wraps too late."""
    views = services.app.view_functions
    for endpoint, view in views.items():
        if getattr(view, "needs_admin_guard", False):
            views[endpoint] = _guarded(view, _admin_name)


def for_admins(*, or_service_scopes: tuple[str, ...] = ()) -> Callable[[View], View]:
    """Let in an admin's session, or a service key with one of these scopes."""
    return partial(_taking_keys, lambda: _service_name(or_service_scopes) or _admin_name())


def for_services(scope: str) -> Callable[[View], View]:
    """Let in a service key with this scope, and no session."""
    return partial(_taking_keys, partial(_only_service_name, scope))


def _taking_keys(actor: Callable[[], str], view: View) -> View:
    view.__dict__["takes_service_keys"] = True
    # It is marked public because the second hook knows only sessions. `actor` does the refusing.
    return public(_guarded(view, actor))


def _guarded(view: View, actor: Callable[[], str]) -> View:
    @wraps(view)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        request.environ[ACTOR] = actor()
        return current_app.ensure_sync(view)(*args, **kwargs)

    return cast(View, guarded)


def _service_name(scopes: tuple[str, ...]) -> str | None:
    scheme, _, presented = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not KEY_FORM.fullmatch(presented.strip()):
        return None
    key = find_key(current_services().db, presented.strip())
    if key is None:
        raise NotLoggedIn
    if key.scope not in scopes:
        raise Forbidden
    return f"service:{key.name}"


def _only_service_name(scope: str) -> str:
    if name := _service_name((scope,)):
        return name
    raise Forbidden if session_user() else why_no_user()


def _admin_name() -> str:
    user = logged_in_user()
    # Check both the session and the database. A promotion then needs a new login, with an admin's
    # short timeout, and a demotion works at once.
    account = accounts.by_id(current_services().db, user.id)
    if account is None or not account.is_admin or account.banned:
        raise Forbidden
    refuse_test_admin(current_services(), account, account.phone)
    if user.kind.demotions != account.demotions:
        raise Forbidden("admin_login_again")
    for guard in current_services()[AdminGuards]:
        guard(account, user)
    return f"admin:{account.id}"


admins_and_services = for_admins(or_service_scopes=("admin",))
admins_only = for_admins()  # for what a leaked key must not do, such as making more keys
