"""The admin's JSON routes."""

from typing import Any

from flask import Response

from hmdp.accounts import queries as accounts
from hmdp.admin import moderation
from hmdp.admin import service_key_queries as service_keys
from hmdp.admin.access import for_admins, for_services
from hmdp.admin.history import find_entries
from hmdp.admin.service_keys import (
    SERVICE_KEYS,
    keys_of,
    make_key,
    names_in,
    revoke_all,
    revoke_key,
)
from hmdp.core.phone import is_phone
from hmdp.core.services import current_services
from hmdp.me.change_phone import move_account
from hmdp.ops.key_audit import audit as key_audit
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions
from hmdp.web import schemas, shapes
from hmdp.web.envelope import ok
from hmdp.web.host import OurBlueprint
from hmdp.web.inputs import gives, takes
from hmdp.web.visitors import visitor

blueprint = OurBlueprint("hmdp_admin", __name__, url_prefix="/admin/api")
admins_and_services = for_admins(or_service_scopes=("admin",))
admins_only = for_admins()  # a leaked key must not be able to make more keys, or take an account


@blueprint.get("/users")
@admins_and_services
@gives(shapes.LISTED_USERS)
@takes(schemas.UserSearch(), body=False, query=True)
def users(q: str, page: int) -> Response:
    """Search by phone, id or nickname, 20 to a page. The top-level `total` counts all matches."""
    moderation.record_search(current_services(), q, visitor())
    found, total = moderation.find_users(current_services(), q, page)
    return ok(shapes.LISTED_USERS.dump(user._asdict() for user in found), total=total)


@blueprint.get("/users/<id:user_id>/sessions")
@admins_and_services
@gives(shapes.SESSIONS)
def sessions(user_id: int) -> Response:
    """A user's live sessions."""
    accounts.existing(current_services().db, user_id)
    return ok(shapes.SESSIONS.dump(current_services()[Sessions].of_user(user_id)))


@blueprint.get("/users/<id:user_id>/phone")
@for_services("phones")
@gives(shapes.FullPhone())
def phone(user_id: int) -> Response:
    """A user's full phone, for a service key with the scope `phones`. Each reading is audited."""
    return ok({"phone": moderation.read_phone(current_services(), user_id, visitor())})


@blueprint.post("/users/<id:user_id>/kick")
@admins_and_services
def kick(user_id: int) -> Response:
    """End all of a user's sessions."""
    moderation.kick(current_services(), user_id, visitor())
    return ok()


@blueprint.post("/users/<id:user_id>/ban")
@admins_and_services
def ban(user_id: int) -> Response:
    """End all of a user's sessions, and refuse their logins. The last admin cannot be banned.

    Service keys and OpenID Connect clients that they made still work. The top-level `serviceKeys`
    and `oidcClients` name them.
    """
    services = current_services()
    names = names_in(keys_of(services, user_id))
    moderation.ban(services, user_id, visitor())
    return ok(**names)


@blueprint.post("/users/<id:user_id>/unban")
@admins_and_services
def unban(user_id: int) -> Response:
    """Let a user log in again."""
    moderation.unban(current_services(), user_id, visitor())
    return ok()


@blueprint.put("/users/<id:user_id>/phone")
@admins_only
@takes(schemas.PhoneForUser())
def set_phone(user_id: int, new_phone: str) -> Response:
    """Move another user's account to a new phone, with no code. Ends their sessions."""
    move_account(current_services(), user_id, visitor(), new_phone=new_phone)
    return ok()


@blueprint.delete("/users/<id:user_id>/services")
@admins_only
@gives({"type": "array", "items": {"type": "string"}, "description": "Their names"})
def revoke_services_of(user_id: int) -> Response:
    """Revoke every service key that this user made, and every client in `oidcClients`."""
    keys = keys_of(current_services(), user_id)
    revoke_all(current_services(), visitor(), keys)
    names = names_in(keys)
    return ok(names.pop(SERVICE_KEYS.field, []), **names)


@blueprint.get("/stats")
@admins_and_services
@gives(shapes.Stats())
def stats() -> Response:
    """Users active in the last five minutes, and today's logins and messages."""
    return ok(current_services()[Stats].summary())


@blueprint.get("/audit")
@admins_and_services
@gives(shapes.AUDIT_ENTRIES)
@takes(schemas.AuditFilter(), body=False, query=True)
def audit_trail(**filters: Any) -> Response:
    """The audit trail, newest first, 20 to a page."""
    services = current_services()
    for typed in (filters["user"], filters["actor"]):
        if is_phone(typed, services.settings.regions):  # the answer shows whose it is
            moderation.record_search(services, typed, visitor())
    return ok(shapes.AUDIT_ENTRIES.dump(find_entries(services, **filters).entries))


@blueprint.get("/services")
@admins_only
@gives(shapes.SERVICE_KEYS)
def list_services() -> Response:
    """The names of the service keys."""
    return ok(shapes.SERVICE_KEYS.dump(service_keys.listing(current_services().db)))


@blueprint.post("/services")
@admins_only
@gives({"type": "string", "description": "The key, shown only this once"})
@takes(schemas.NewServiceKey())
def add_service(name: str, scope: str) -> Response:
    """Make a service key."""
    return ok(make_key(current_services(), visitor(), name=name, scope=scope))


@blueprint.delete("/services/<name>")
@admins_only
def revoke_service(name: str) -> Response:
    """Revoke a service key."""
    revoke_key(current_services(), visitor(), name=name)
    return ok()


@blueprint.post("/keys/audit")
@admins_only
def start_key_audit() -> Response:
    """Start a key audit in the background."""
    key_audit.start_in_background(current_services())
    return ok()
