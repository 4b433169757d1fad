"""The admin's pages. Their buttons call the admin's JSON routes."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from flask import render_template, request
from sqlalchemy import func, select

from hmdp.abuse.blocks import all_blocks, canonical_pattern
from hmdp.abuse.limits import Limits
from hmdp.accounts import account_state, audit
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import User
from hmdp.accounts.roles import PRIVILEGED
from hmdp.admin import schemas, search, support, user_table
from hmdp.admin.access import admins_only, open_to
from hmdp.admin.block_coverage import coverage_of
from hmdp.admin.history import find_entries, id_in, people_in
from hmdp.admin.service_keys import SCOPES, all_keys, keys_by_maker, names_in
from hmdp.core.errors import InvalidPhone, InvalidRequest, NotFound, RateLimited
from hmdp.core.phone import is_phone, is_placeholder, mask, normalise, spell_out
from hmdp.core.redis import keys
from hmdp.core.services import current_services
from hmdp.core.texts import BUILT_IN
from hmdp.me.schemas import SESSIONS
from hmdp.ops.key_audit.audit import KeyAudits
from hmdp.sessions.stats import Stats, time_zone
from hmdp.sessions.store import Sessions
from hmdp.sms.stats import CHARTED_DAYS, CodeStats
from hmdp.web import OurBlueprint, takes, visitor
from hmdp.web.languages import current_language, explain
from hmdp.web.schemas import iso_time

blueprint = OurBlueprint("hmdp_admin_pages", __name__, url_prefix="/admin", has_pages=True)
_ACTIONS = {
    name.partition(".")[2]: name
    for name in BUILT_IN.by_language["en"]
    if name.startswith("action.")
}
_COUNT_AHEAD = 1000  # counting a million users would take longer than the rest of the page
_with_support = open_to(roles=PRIVILEGED)


@blueprint.context_processor
def _rights() -> dict[str, bool]:
    return {"is_support": visitor().is_support}


@blueprint.get("", strict_slashes=False)
@_with_support
def overview() -> str:
    if request.args.keys() & {"q", "page"}:  # as older links to a search have
        return users()
    if visitor().is_support:
        return messages()
    services = current_services()
    [(total,)] = services.db.read(select(func.count()).select_from(User), scan=True)
    counts = services[CodeStats].code_counts()
    days = (date.today() - timedelta(back) for back in reversed(range(CHARTED_DAYS)))
    return render_template(
        "hmdp/admin/overview.html",
        stats={"users": total, **services[Stats].summary()},
        zone=time_zone(),
        counts=counts,
        by_day={day: [row for row in counts if row.day == day] for day in days},
    )


@blueprint.get("/users", strict_slashes=False)
@_with_support
@takes(schemas.UserTable(), body=False, query=True)
def users(q: str = "", page: int = 1, **filters: Any) -> str:
    services = current_services()
    where = user_table.filters(services, **filters)
    found, total = search.find_users(
        services, visitor(), q, page, filters=where, count_ahead=_COUNT_AHEAD
    )
    return render_template(
        "hmdp/admin/users.html",
        users=user_table.rows(services, found),
        key_names=_key_names_by_maker(),
        is_a_phone=is_phone(q, services.settings.regions),
        total=total,
        is_capped=total == (page - 1) * search.PAGE_SIZE + _COUNT_AHEAD,
        filters=_as_given({"q": q, **filters}),
        page=page,
        has_more=page * search.PAGE_SIZE < total,
    )


def _as_given(filters: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in filters.items() if value}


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
        previous_phone=row and row.previous_phone and mask(row.previous_phone),
        key_names=_key_names_by_maker(),
        user=account and next(iter(user_table.rows(services, [account])), None),
        sessions=SESSIONS.dump(services[Sessions].of_user(user_id)),
        history=_history(user_id, **filters),
        **_findings(account.phone if account else None),
    )


def _findings(phone: str | None) -> dict[str, Any]:
    """Return what the template findings.html needs."""
    services = current_services()
    found = phone and not is_placeholder(phone) and support.look_up(services, phone)
    return {
        "findings": found and schemas.SHOWN_FINDINGS.dump(found),
        "retention": services.settings.delivery_retention,
        "liftable": [f"limit_{limit.name}" for limit in services[Limits].of_phone("")],
    }


def _key_names_by_maker() -> dict[int | None, dict[str, list[str]]]:
    by_maker = {} if visitor().is_support else keys_by_maker(current_services())
    return {id_in(maker): names_in(own) for maker, own in by_maker.items()}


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


def _history(user_id: int | None, page: int, **filters: Any) -> dict[str, Any]:
    services, found, error = current_services(), audit.Page([], has_more=False), None
    try:
        found = find_entries(services, visitor(), user_id, page=page, **filters)
    except InvalidRequest as refusal:
        error = explain(refusal)
    offset = filters.pop("utc_offset")
    return {
        "entries": schemas.AUDIT_ENTRIES.dump(found.entries),
        "people": people_in(services, found),
        "actions": _ACTIONS,
        "filters": _as_given(filters) | ({} if offset is None else {"utcOffset": offset}),
        "error": error,
        "page": page,
        "has_more": found.has_more,
    }


@blueprint.get("/sms", strict_slashes=False)
@_with_support
def messages() -> str:
    services, typed = current_services(), request.args.get("phone", "")
    phone = error = None
    try:
        phone = normalise(typed, services.settings.regions) if typed.strip() else None
    except InvalidPhone as refusal:
        error = explain(refusal)
    shown = {"typed": typed, "phone": phone, "error": error, **_findings(phone)}
    return render_template("hmdp/admin/sms.html", **shown, **_holders_of(phone) if phone else {})


def _holders_of(phone: str) -> dict[str, Any]:
    """Return whose number it is and was. That unmasks it, so it counts as a search by digits."""
    services, shown = current_services(), {"spelt_out": spell_out(phone), "withheld": None}
    try:
        search.record_search(services, phone, visitor())
    except RateLimited as refusal:
        return shown | {"withheld": explain(refusal), "former_holders": {}}
    holder = accounts.by_phone(services.db, phone)
    former = {*accounts.that_had(services.db, phone)} - {holder.id if holder else 0}
    return shown | {"holder": holder, "former_holders": accounts.among(services.db, former)}


@blueprint.get("/blocks", strict_slashes=False)
@admins_only
def block_list() -> str:
    """List the blocks. With `pattern`, say what that would cover, and offer to add it."""
    services, typed = current_services(), request.args.get("pattern", "")
    pattern = coverage = error = None
    try:
        if "pattern" in request.args:
            pattern = canonical_pattern(typed, services.settings.regions)
            coverage = coverage_of(services, pattern, current_language(), visitor().address)
    except InvalidRequest as refusal:
        error = explain(refusal)
    return render_template(
        "hmdp/admin/blocks.html",
        typed=typed,
        pattern=pattern,
        coverage=coverage,
        error=error,
        blocks=schemas.BLOCKS.dump(all_blocks(services.db)),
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
        fixable=report
        and sum(max(0, f.get("fixable", 0) - f["fixed"]) for f in report["findings"]),
    )
