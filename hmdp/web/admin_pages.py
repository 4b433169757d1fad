"""The admin's pages. Their buttons call the admin's JSON routes."""

from flask import Blueprint, render_template, request

from hmdp.flows import accounts, audit, moderation, service_keys, services
from hmdp.ops import key_audit
from hmdp.store import keys
from hmdp.translations import duration
from hmdp.web import schemas, shapes
from hmdp.web.access import for_admins
from hmdp.web.envelope import language_of
from hmdp.web.inputs import takes

blueprint = Blueprint("hmdp_admin_pages", __name__, url_prefix="/admin")


@blueprint.get("")
@for_admins()
@takes(schemas.UserSearch(), body=False, query=True)
def users(q: str, page: int) -> str:
    found, total = moderation.search(services.current(), q, page)
    return render_template(
        "admin/users.html",
        stats=services.current().stats.summary(),
        users=shapes.LISTED_USERS.dump(user._asdict() for user in found),
        total=total,
        q=q,
        page=page,
        has_more=page * moderation.PAGE_SIZE < total,
    )


@blueprint.get("/users/<id:user_id>")
@for_admins()
def user(user_id: int) -> str:
    app = services.current()
    return render_template(
        "admin/user.html",
        user=shapes.LISTED_USERS.dump(accounts.existing(user_id)._asdict(), many=False),
        sessions=shapes.SESSIONS.dump(app.sessions.of_user(user_id)),
        entries=shapes.AUDIT_ENTRIES.dump(audit.recent(app, user_id)),
    )


@blueprint.get("/audit")
@for_admins()
@takes(schemas.Paging(), body=False, query=True)
def audit_trail(page: int) -> str:
    entries = shapes.AUDIT_ENTRIES.dump(audit.recent(services.current(), page=page))
    has_more = len(entries) == audit.PAGE_SIZE
    return render_template("admin/audit.html", entries=entries, page=page, has_more=has_more)


@blueprint.get("/services")
@for_admins()
def service_list() -> str:
    return render_template(
        "admin/services.html", keys=shapes.SERVICE_KEYS.dump(service_keys.listing())
    )


@blueprint.get("/keys")
@for_admins()
def key_dashboard() -> str:
    app, language = services.current(), language_of(request.environ)
    report = key_audit.latest(app)
    return render_template(
        "admin/keys.html",
        registry=[
            (key, duration(language, key.ttl(app.settings)))
            for key in keys.registry(app.settings.token_prefix)
        ],
        idle_timeouts={
            name: duration(language, getattr(app.settings, name.lower()))
            for name in ("SESSION_TTL", "REMEMBER_TTL", "APP_TTL", "ADMIN_TTL", "SESSION_LIFETIME")
        },
        report=report,
        finished_at=report and shapes.iso_time(report["finishedAt"]),
        is_running=key_audit.is_running(app),
    )
