"""The user's pages. Their forms call the JSON routes."""

from typing import Any

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.core.errors import InvalidRequest, NotFound, NotLoggedIn
from hmdp.core.phone import mask
from hmdp.core.services import current_services
from hmdp.core.settings import DAY
from hmdp.login.rules.proofs import is_recent_login
from hmdp.login.web import plain_forms
from hmdp.me import profile
from hmdp.sessions.store import Sessions
from hmdp.web import browser, languages, schemas, shapes
from hmdp.web.host import OurBlueprint
from hmdp.web.open_routes import public
from hmdp.web.redirects import next_page, wants_a_new_login
from hmdp.web.session_user import logged_in_user, session_user, why_no_user

blueprint = OurBlueprint("hmdp_pages", __name__, has_pages=True)


@blueprint.get("/")
@public
def home() -> str:
    return render_template("hmdp/home.html")


@blueprint.get("/login", strict_slashes=False)
@public
def login() -> ResponseReturnValue:
    target = next_page()
    if (user := session_user()) and not wants_a_new_login(target, user):
        browser.share_cookie(request.environ, current_services(), user)
        return redirect(target)
    attempt = plain_forms.last_attempt()
    is_resetting = target.partition("?")[0] == url_for(".password")
    return render_template(
        "hmdp/login.html",
        target=target,
        after_forgetting=target if is_resetting else url_for(".password", next=target),
        notice=attempt["error"] if "error" in attempt else _why_asked(),
        typed=attempt.get("typed", {}),
        sent=attempt.get("sent", {}),
        always_challenges=current_services().settings.challenge == "always",
    )


def _why_asked() -> str | None:
    if session_user():
        return languages.page_text("page.log_in_again")
    refusal = why_no_user()
    if isinstance(refusal, NotLoggedIn) and refusal.reason:
        browser.clear_cookie(request.environ)  # said once; a ban may be lifted by the next visit
    return None if refusal.message == "not_logged_in" else languages.explain(refusal)


@blueprint.get("/login/language/<tag>")
@public
def language(tag: str) -> ResponseReturnValue:
    services = current_services()
    if tag not in services.texts.by_language:
        raise NotFound
    response = redirect(next_page(otherwise=".home"))
    secure = browser.is_secure(request.environ, services.settings)
    response.set_cookie(languages.COOKIE, tag, 365 * DAY, secure=secure, samesite="Lax")
    return response


@blueprint.get("/me", strict_slashes=False)
def me() -> str:
    services, user_id = current_services(), logged_in_user().id
    # An application's own sections may use `page` for something else.
    page = min(max(request.args.get("page", 1, type=int), 1), schemas.LAST_PAGE)
    entries, has_more = services[AuditTrail].recent(user_id, page=page)
    return render_template(
        "hmdp/me.html",
        **own_credentials(),
        info=profile.load_info(services, user_id) or {},
        sessions=shapes.SESSIONS.dump(services[Sessions].of_user(user_id)),
        entries=shapes.OWN_ACTIVITY.dump(entries),
        page=page,
        has_more=has_more,
    )


@blueprint.get("/me/new-password")
def password() -> str:
    """Where a user who forgot the password is led after logging in with a code."""
    return render_template("hmdp/password.html", **own_credentials(), target=next_page())


@blueprint.post("/me/needs-script")
@public
def needs_script() -> str:
    """Where a form goes that only the script can send."""
    raise InvalidRequest("needs_script")


def own_credentials() -> dict[str, Any]:
    services, user = current_services(), logged_in_user()
    account = accounts.existing(services.db, user.id)
    is_recent = is_recent_login(services, account, user)
    return {"account": account, "phone": mask(account.phone), "is_recent_login": is_recent}
