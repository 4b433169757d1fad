"""The admin's pages. Their buttons call the admin's JSON routes."""

from functools import partial

from flask import render_template, request

from hmdp.db import accounts, audit, blocks, search, service_keys
from hmdp.errors import InvalidPhone
from hmdp.flows import moderation, phone_support
from hmdp.flows.service_keys import SCOPES
from hmdp.flows.services import current_services
from hmdp.phone import normalise
from hmdp.store import keys
from hmdp.web import schemas, shapes
from hmdp.web.access import for_admins
from hmdp.web.envelope import language_of, message_of
from hmdp.web.host import OurBlueprint
from hmdp.web.inputs import takes

blueprint = OurBlueprint("hmdp_admin_pages", __name__, url_prefix="/admin")


@blueprint.get("")
@for_admins()
@takes(schemas.UserSearch(), body=False, query=True)
def users(q: str, page: int) -> str:
    found, total = moderation.find_users(current_services(), q, page)
    return render_template(
        "hmdp/admin/users.html",
        stats=current_services().stats.summary(),
        users=shapes.LISTED_USERS.dump(user._asdict() for user in found),
        total=total,
        q=q,
        page=page,
        has_more=page * search.PAGE_SIZE < total,
    )


@blueprint.get("/users/<id:user_id>")
@for_admins()
def user(user_id: int) -> str:
    services = current_services()
    account = accounts.existing(services.db, user_id)
    return render_template(
        "hmdp/admin/user.html",
        user=shapes.LISTED_USERS.dump(account._asdict(), many=False),
        sessions=shapes.SESSIONS.dump(services.sessions.of_user(user_id)),
        entries=shapes.AUDIT_ENTRIES.dump(services.audit.recent(user_id)),
    )


@blueprint.get("/audit")
@for_admins()
@takes(schemas.Paging(), body=False, query=True)
def audit_trail(page: int) -> str:
    entries = shapes.AUDIT_ENTRIES.dump(current_services().audit.recent(page=page))
    has_more = len(entries) == audit.PAGE_SIZE
    return render_template("hmdp/admin/audit.html", entries=entries, page=page, has_more=has_more)


@blueprint.get("/sms")
@for_admins()
def messages() -> str:
    services, typed = current_services(), request.args.get("phone", "")
    phone = findings = error = None
    try:
        if typed.strip():
            phone = normalise(typed, services.settings.regions)
            findings = shapes.FINDINGS.dump(phone_support.look_up(services, phone))
    except InvalidPhone as refusal:
        error = message_of(services, refusal, request.environ)
    return render_template(
        "hmdp/admin/sms.html",
        typed=typed,
        phone=phone,
        findings=findings,
        error=error,
        duration=partial(services.texts.duration, language_of(services, request.environ)),
        retention=services.settings.delivery_retention,
        blocks=shapes.BLOCKS.dump(blocks.listing(services.db)),
        counts=services.stats.code_counts(),
    )


@blueprint.get("/services")
@for_admins()
def service_list() -> str:
    listed = shapes.SERVICE_KEYS.dump(service_keys.listing(current_services().db))
    return render_template("hmdp/admin/services.html", keys=listed, scopes=SCOPES)


@blueprint.get("/keys")
@for_admins()
def key_dashboard() -> str:
    services = current_services()
    duration = partial(services.texts.duration, language_of(services, request.environ))
    report = services.key_audits.latest()
    return render_template(
        "hmdp/admin/keys.html",
        registry=[
            (key, duration(key.ttl(services.settings)))
            for key in keys.registry(services.settings.token_prefix)
        ],
        idle_timeouts={
            name: duration(getattr(services.settings, name.lower()))
            for name in ("SESSION_TTL", "REMEMBER_TTL", "APP_TTL", "ADMIN_TTL", "SESSION_LIFETIME")
        },
        report=report,
        finished_at=report and shapes.iso_time(report["finishedAt"]),
        is_running=services.key_audits.is_running(),
    )
