"""The admin's JSON routes."""

from typing import Any

from flask import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from hmdp.abuse.blocks import add_block, all_blocks, remove_block
from hmdp.accounts import queries as accounts
from hmdp.accounts.roles import ADMIN, PRIVILEGED
from hmdp.admin import moderation, roles, schemas, search, service_keys, support
from hmdp.admin.access import admins_and_services, admins_only, open_to, support_too
from hmdp.admin.history import find_entries
from hmdp.admin.service_keys import keys_of, names_in
from hmdp.core.services import current_services
from hmdp.me.schemas import SESSIONS
from hmdp.ops.key_audit import audit as key_audit
from hmdp.ops.metrics import Scrape
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions
from hmdp.sms.stats import CodeStats
from hmdp.web import OurBlueprint, gives, ok, takes, visitor
from hmdp.web.schemas import Phone

admin_api = OurBlueprint("hmdp_admin", __name__, url_prefix="/admin/api", docs_order=70)
monitoring = OurBlueprint("hmdp_monitoring", __name__, docs_order=81)
support_api = OurBlueprint("hmdp_support", __name__, url_prefix="/admin/api", docs_order=71)
managing_users = open_to(roles=[ADMIN], scopes=["users"])


@admin_api.get("/users", operation_id="searchUsers")
@support_too
@gives(schemas.LISTED_USERS)
@takes(schemas.UserSearch(), body=False, query=True)
def users(q: str, page: int) -> Response:
    """Search by phone, id or nickname, 20 to a page. The top-level `total` counts all matches."""
    found, total = search.find_users(current_services(), visitor(), q, page)
    return ok(schemas.LISTED_USERS.dump(found), total=total)


@admin_api.get("/users/<id:user_id>", operation_id="getUserAccount")
@open_to(roles=PRIVILEGED, scopes=["admin", "support", "users"])
@gives(schemas.LISTED_USER)
def user(user_id: int) -> Response:
    """One user, with their roles."""
    account = accounts.existing(current_services().db, user_id)
    return ok({"roles": []} | schemas.LISTED_USER.dump(account))


@admin_api.delete("/users/<id:user_id>", operation_id="deleteUser")
@managing_users
def delete(user_id: int) -> Response:
    """Delete another user's account. A key needs the scope `users`, and cannot delete an admin.

    As after a ban, `serviceKeys` and `oidcClients` name what they made, which still works.
    """
    services = current_services()
    names = names_in(keys_of(services, user_id))
    moderation.delete(services, user_id, visitor())
    return ok(**names)


@admin_api.put("/users/<id:user_id>/roles/<role>", operation_id="grantRole")
@managing_users
def grant(user_id: int, role: str) -> Response:
    """Give a role. A key needs the scope `users`, and cannot give `admin` or `support`."""
    roles.grant(current_services(), user_id, visitor(), role=role)
    return ok()


@admin_api.post("/users/<id:user_id>/roles", operation_id="grantRoleByForm")
@managing_users
@takes(schemas.NewRole())
def grant_by_form(user_id: int, role: str) -> Response:
    """Give a role, as the PUT does, but with its name in the body."""
    roles.grant(current_services(), user_id, visitor(), role=role)
    return ok()


@admin_api.delete("/users/<id:user_id>/roles/<role>", operation_id="revokeRole")
@managing_users
def revoke(user_id: int, role: str) -> Response:
    """Take a role away. For any role but `admin`, this ends the user's sessions."""
    roles.revoke(current_services(), user_id, visitor(), role=role)
    return ok()


@admin_api.get("/users/<id:user_id>/sessions", operation_id="listUserSessions")
@admins_and_services
@gives(SESSIONS)
def sessions(user_id: int) -> Response:
    """A user's live sessions."""
    accounts.existing(current_services().db, user_id)
    return ok(SESSIONS.dump(current_services()[Sessions].of_user(user_id)))


@admin_api.get("/users/<id:user_id>/phone", operation_id="getUserPhone")
@open_to(scopes=["phones"])
@gives(schemas.FullPhone())
def phone(user_id: int) -> Response:
    """A user's full phone, for a service key with the scope `phones`. Each reading is audited."""
    return ok({"phone": moderation.read_phone(current_services(), user_id, visitor())})


@admin_api.post("/users/<id:user_id>/kick", operation_id="kickUser")
@admins_and_services
def kick(user_id: int) -> Response:
    """End all of a user's sessions."""
    moderation.kick(current_services(), user_id, visitor())
    return ok()


@admin_api.post("/users/<id:user_id>/ban", operation_id="banUser")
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


@admin_api.post("/users/<id:user_id>/unban", operation_id="unbanUser")
@admins_and_services
def unban(user_id: int) -> Response:
    """Let a user log in again."""
    moderation.unban(current_services(), user_id, visitor())
    return ok()


@admin_api.put("/users/<id:user_id>/phone", operation_id="setUserPhone")
@admins_only
@takes(schemas.PhoneForUser())
def set_phone(user_id: int, new_phone: str) -> Response:
    """Move another user's account to a new phone, with no code. Ends their sessions."""
    moderation.move_account(current_services(), user_id, visitor(), new_phone=new_phone)
    return ok()


@admin_api.delete("/users/<id:user_id>/services", operation_id="revokeUserKeys")
@admins_only
@gives({"type": "array", "items": {"type": "string"}, "description": "Their names"})
def revoke_services_of(user_id: int) -> Response:
    """Revoke every service key that this user made, and every client in `oidcClients`."""
    keys = keys_of(current_services(), user_id)
    service_keys.revoke_each(current_services(), visitor(), keys)
    names = names_in(keys)
    return ok(names.pop(service_keys.SERVICE_KEYS.field, []), **names)


@admin_api.get("/stats", operation_id="getStats")
@admins_and_services
@gives(schemas.Stats())
def stats() -> Response:
    """Users active in the last five minutes, and today's logins and messages."""
    return ok(current_services()[Stats].summary())


@admin_api.get("/audit", operation_id="listAuditEntries")
@support_too
@gives(schemas.AUDIT_ENTRIES)
@takes(schemas.AuditFilter(), body=False, query=True)
def audit_trail(**filters: Any) -> Response:
    """The audit trail, newest first, 20 to a page. Support gets only the entries about users."""
    found = find_entries(current_services(), visitor(), **filters)
    return ok(schemas.AUDIT_ENTRIES.dump(found.entries))


@admin_api.get("/services", operation_id="listServiceKeys")
@admins_only
@gives(schemas.SERVICE_KEYS)
def list_services() -> Response:
    """The names of the service keys."""
    return ok(schemas.SERVICE_KEYS.dump(service_keys.all_keys(current_services().db)))


@admin_api.post("/services", operation_id="addServiceKey")
@admins_only
@gives({"type": "string", "description": "The key, shown only this once"})
@takes(schemas.NewServiceKey())
def add_service(name: str, scope: str) -> Response:
    """Make a service key."""
    return ok(service_keys.make_key(current_services(), visitor(), name=name, scope=scope))


@admin_api.delete("/services/<name>", operation_id="revokeServiceKey")
@admins_only
def revoke_service(name: str) -> Response:
    """Revoke a service key."""
    service_keys.revoke_key(current_services(), visitor(), name=name)
    return ok()


@admin_api.post("/keys/audit", operation_id="startKeyAudit")
@admins_only
@takes(schemas.KeyAudit())
def start_key_audit(fix: bool) -> Response:
    """Start a key audit in the background."""
    key_audit.start_in_background(current_services(), fix=fix)
    return ok()


@support_api.post("/phones/lookup", operation_id="lookUpPhone")
@support_too
@gives(schemas.FINDINGS)
@takes(Phone())
def look_up(phone: str) -> Response:
    """Any phone's latest messages, newest first, its last refusal, and what limits it now."""
    return ok(schemas.FINDINGS.dump(support.look_up(current_services(), phone)))


@support_api.post("/phones/unlock", operation_id="unlockPhone")
@support_too
@takes(Phone())
def unlock(phone: str) -> Response:
    """Lift a phone's own limits on sends and guesses. Only an admin lifts that on app codes."""
    support.unlock(current_services(), phone, visitor())
    return ok()


@support_api.post("/users/<id:user_id>/unlock", operation_id="unlockUser")
@support_too
def unlock_user(user_id: int) -> Response:
    """The same, for the phone that a user has."""
    services = current_services()
    support.unlock(services, accounts.existing(services.db, user_id).phone, visitor())
    return ok()


@support_api.get("/stats/codes", operation_id="getCodeStats")
@admins_and_services
@gives(schemas.CODE_COUNTS)
def code_counts() -> Response:
    """What became of the last 14 days' codes, by day and provider."""
    return ok(schemas.CODE_COUNTS.dump(current_services()[CodeStats].code_counts()))


@support_api.get("/blocks", operation_id="listBlocks")
@admins_and_services
@gives(schemas.BLOCKS)
def list_blocks() -> Response:
    """The phone prefixes and networks that get no code."""
    return ok(schemas.BLOCKS.dump(all_blocks(current_services().db)))


@support_api.post("/blocks", operation_id="addBlock")
@admins_and_services
@takes(schemas.BlockPattern(), query=True)
def block(pattern: str) -> Response:
    """Block a phone prefix such as `+86170`, or a network such as `203.0.113.0/24`."""
    add_block(current_services(), pattern, visitor())
    return ok()


@support_api.delete("/blocks", operation_id="removeBlock")
@admins_and_services
@takes(schemas.BlockPattern(), query=True)
def unblock(pattern: str) -> Response:
    """Remove a block. The query may give `pattern` instead."""
    remove_block(current_services(), pattern, visitor())
    return ok()


@monitoring.get("/metrics", operation_id="getMetrics")
@open_to(roles=[ADMIN], scopes=["admin", "metrics"])
def metrics() -> Response:
    """Prometheus text."""
    return Response(generate_latest(Scrape(current_services())), content_type=CONTENT_TYPE_LATEST)
