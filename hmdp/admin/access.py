"""Who may use the admin's routes, /metrics, and an application's views that need a role."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial, wraps
from typing import Any, NamedTuple, cast

from flask import current_app, request

from hmdp.abuse.fixed_codes import refuse_test_admin
from hmdp.accounts import queries as accounts
from hmdp.accounts.queries import Account
from hmdp.accounts.roles import ADMIN, PRIVILEGED, SUPPORT, is_role
from hmdp.admin.service_keys import KEY_FORM, find_key
from hmdp.core.errors import Forbidden, NotLoggedIn
from hmdp.core.services import Services, current_services
from hmdp.sessions.types import SessionUser
from hmdp.web import logged_in_user, public
from hmdp.web.access import View
from hmdp.web.visitors import ACTOR


class AdminGuards(list[Callable[[Account, SessionUser], None]]):
    """What add-ons ask of a session of `admin` or `support`. Each raises a Refusal, or returns."""


class Actor(NamedTuple):
    name: str  # for the audit trail
    rights: str  # a role of ours, or a key's scope


def admin_required(view: View) -> View:
    """Let only admins in, even where the path is public."""
    return role_required(ADMIN)(view)


def role_required(*roles: str) -> Callable[[View], View]:
    """Let in only users who have one of these roles, even where the path is public."""
    if not roles or not all(map(is_role, roles)):
        raise ValueError('Name the roles in lower case, as in @role_required("doctor", "nurse")')

    def decorate(view: View) -> View:
        original = vars(view).get("hmdp_guards", view)
        guarded = _guarded(view, partial(_session_with, roles))
        # Above the route's decorator we wrap too late, so `guard_marked_views` does it again.
        guarded.__dict__.pop("hmdp_needs", None)
        guarded.__dict__["hmdp_guards"] = original
        for each in (view, original):
            each.__dict__["hmdp_needs"] = {roles, *vars(each).get("hmdp_needs", ())}
        return guarded

    return decorate


def guard_marked_views(services: Services) -> None:
    """Guard the views that have @role_required above the route."""
    views = services.app.view_functions
    for endpoint, view in views.items():
        for roles in getattr(view, "hmdp_needs", ()):
            views[endpoint] = _guarded(views[endpoint], partial(_session_with, roles))


def open_to(*, roles: Collection[str] = (), scopes: Collection[str] = ()) -> Callable[[View], View]:
    """Let in a session with one of these roles, or a service key with one of these scopes."""

    def decorate(view: View) -> View:
        view.__dict__["takes_service_keys"] = True
        # It is marked public because the second hook knows only sessions. We do the refusing.
        return public(_guarded(view, lambda: _key_with(scopes) or _session_with(roles)))

    return decorate


def _guarded(view: View, admit: Callable[[], Actor | None]) -> View:
    @wraps(view)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        if actor := admit():
            request.environ[ACTOR] = actor
        return current_app.ensure_sync(view)(*args, **kwargs)

    return cast(View, guarded)


def _key_with(scopes: Collection[str]) -> Actor | None:
    scheme, _, presented = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not KEY_FORM.fullmatch(presented.strip()):
        return None
    key = find_key(current_services().db, presented.strip())
    if key is None:
        raise NotLoggedIn
    if key.scope not in scopes:
        raise Forbidden
    return Actor(f"service:{key.name}", key.scope)


def _session_with(roles: Collection[str]) -> Actor | None:
    """Refuse a session that has none of the roles. Return an actor if it needed one of ours."""
    user = logged_in_user()
    if any(role in roles for role in user.role_names.split()):
        return None
    if PRIVILEGED.isdisjoint(roles):
        raise Forbidden
    role = min(_privileges(current_services(), user, roles))  # `admin` before `support`
    return Actor(f"{role}:{user.id}", role)


def _privileges(services: Services, user: SessionUser, wanted: Collection[str]) -> frozenset[str]:
    """Return those of our roles that are wanted and that the session has, or say why it has none.

    Both the session and the database count. A promotion then needs a new login, with an admin's
    short timeout, and a demotion works at once.
    """
    account = accounts.by_id(services.db, user.id)
    if not account or account.banned or not (roles := account.roles & PRIVILEGED & {*wanted}):
        raise Forbidden
    refuse_test_admin(services, account, account.phone)
    if user.kind.demotions != account.demotions:
        roles -= {ADMIN}
    if not roles or not user.kind.is_privileged:
        raise Forbidden("admin_login_again")
    for guard in services[AdminGuards]:
        guard(account, user)
    return roles


def read_privileges(services: Services, user: SessionUser) -> frozenset[str]:
    """Return which of our roles the session has."""
    with suppress(Forbidden), services.database_check():
        return _privileges(services, user, PRIVILEGED)
    return frozenset()


admins_only = open_to(roles=[ADMIN])  # for what a leaked key must not do, such as making more keys
admins_and_services = open_to(roles=[ADMIN], scopes=["admin"])
support_too = open_to(roles=[ADMIN, SUPPORT], scopes=["admin", "support"])
