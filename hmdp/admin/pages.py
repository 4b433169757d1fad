"""The admin's pages. Their buttons call the admin's JSON routes."""

from collections.abc import Sequence
from typing import Any

from flask import render_template, request

from hmdp.abuse.blocks import all_blocks
from hmdp.accounts import account_state, audit
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.roles import PRIVILEGED
from hmdp.admin import schemas, search, support
from hmdp.admin.access import admins_only, open_to
from hmdp.admin.history import find_entries, id_in, people_in
from hmdp.admin.service_keys import SCOPES, all_keys, keys_by_maker, names_in
from hmdp.core.errors import InvalidPhone, InvalidRequest, NotFound
from hmdp.core.phone import mask, normalise
from hmdp.core.redis import keys
from hmdp.core.services import current_services
from hmdp.core.texts import BUILT_IN
from hmdp.me.schemas import SESSIONS
from hmdp.ops.key_audit.audit import KeyAudits
from hmdp.sessions.stats import Stats, time_zone
from hmdp.sessions.store import Sessions
from hmdp.sms.stats import CodeStats
from hmdp.web import OurBlueprint, takes, visitor
from hmdp.web.languages import explain
from hmdp.web.schemas import iso_time

blueprint = OurBlueprint("hmdp_admin_pages", __name__, url_prefix="/admin", has_pages=True)
_ACTIONS = [
    name.partition(".")[2] for name in BUILT_IN.by_language["en"] if name.startswith("action.")
]
_with_support = open_to(roles=PRIVILEGED)


@blueprint.context_processor
def _rights() -> dict[str, bool]:
    return {"is_support": visitor().is_support}


@blueprint.get("", strict_slashes=False)
@_with_support
@takes(schemas.UserSearch(), body=False, query=True)
def users(q: str, page: int) -> str:
    found, total = search.find_users(current_services(), visitor(), q, page)
    return render_template(
        "hmdp/admin/users.html",
        stats=current_services()[Stats].summary(),
        zone=time_zone(),
        users=schemas.LISTED_USERS.dump(found),
        key_names=_key_names_by_maker(),
        total=total,
        q=q,
        page=page,
        has_more=page * search.PAGE_SIZE < total,
    )


@blueprint.get("/users/<id:user_id>", strict_slashes=False)
@_with_support
@takes(schemas.AuditFilter(), body=False, query=True)
def user(user_id: int, **filters: Any) -> str:
    services = current_services()
    account, filters["user"] = accounts.by_id(services.db, user_id), ""
    if account is None and not services[AuditTrail].recent(user_id).entries:
        raise NotFound("no_such_user")
    row = account_state.of(services.db, user_id)
    return render_template(
        "hmdp/admin/user.html",
        user_id=user_id,
        account=account,
        former_phone=row and row.former_phone and mask(row.former_phone),
        key_names=_key_names_by_maker(),
        user=account and schemas.LISTED_USER.dump(account),
        sessions=SESSIONS.dump(services[Sessions].of_user(user_id)),
        history=_history(user_id, **filters),
    )


def _key_names_by_maker() -> dict[int | None, dict[str, list[str]]]:
    return {id_in(maker): names_in(own) for maker, own in keys_by_maker(current_services()).items()}


def makers_of(rows: Sequence[Any]) -> dict[str, Any]:
    """Return what the template macro `maker` needs for a list of keys or clients."""
    ids = {maker for row in rows if (maker := id_in(row.made_by))}
    people = accounts.among(current_services().db, ids)
    admins = [f"admin:{a.id}" for a in people.values() if a.is_admin and not a.banned]
    return {"people": people, "admins": admins}


@blueprint.get("/audit", strict_slashes=False)
@_with_support
@takes(schemas.AuditFilter(), body=False, query=True)
def audit_trail(**filters: Any) -> str:
    return render_template("hmdp/admin/audit.html", history=_history(None, **filters))


def _history(user_id: int | None, page: int, **filters: str) -> dict[str, Any]:
    services, found, error = current_services(), audit.Page([], has_more=False), None
    try:
        found = find_entries(services, visitor(), user_id, page=page, **filters)
    except InvalidRequest as refusal:
        error = explain(refusal)
    return {
        "entries": schemas.AUDIT_ENTRIES.dump(found.entries),
        "people": people_in(services, found),
        "actions": _ACTIONS,
        "filters": filters,
        "error": error,
        "page": page,
        "has_more": found.has_more,
    }


@blueprint.get("/sms", strict_slashes=False)
@_with_support
def messages() -> str:
    services, typed = current_services(), request.args.get("phone", "")
    phone = findings = error = None
    try:
        if typed.strip():
            phone = normalise(typed, services.settings.regions)
            findings = schemas.FINDINGS.dump(support.look_up(services, phone))
    except InvalidPhone as refusal:
        error = explain(refusal)
    return render_template(
        "hmdp/admin/sms.html",
        typed=typed,
        phone=phone,
        findings=findings,
        error=error,
        retention=services.settings.delivery_retention,
        blocks=schemas.BLOCKS.dump(all_blocks(services.db)),
        counts=services[CodeStats].code_counts(),
    )


@blueprint.get("/services", strict_slashes=False)
@admins_only
def service_list() -> str:
    listed = all_keys(current_services().db)
    return render_template(
        "hmdp/admin/services.html",
        keys=schemas.SERVICE_KEYS.dump(listed),
        makers=makers_of(listed),
        scopes=SCOPES,
    )


@blueprint.get("/keys", strict_slashes=False)
@admins_only
def key_dashboard() -> str:
    services = current_services()
    state = services[KeyAudits].state()  # first, so that a finished audit comes with its report
    report, settings = services[KeyAudits].latest(), services.settings
    return render_template(
        "hmdp/admin/keys.html",
        registry=[(key, key.ttl(settings)) for key in keys.registry(settings.token_prefix)],
        idle_timeouts={
            name: getattr(settings, name.lower())
            for name in ("SESSION_TTL", "REMEMBER_TTL", "APP_TTL", "ADMIN_TTL", "SESSION_LIFETIME")
        },
        report=report,
        finished_at=report and iso_time(report["finishedAt"]),
        state=state,
    )
