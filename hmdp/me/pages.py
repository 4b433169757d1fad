"""The user's pages. Their forms call the JSON routes."""

from itertools import chain
from typing import IO, Any

from flask import current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.core.phone import mask
from hmdp.core.services import current_services
from hmdp.login.rules.proofs import is_recent_login
from hmdp.me import export, profile, schemas
from hmdp.me.views import download
from hmdp.sessions.store import Sessions
from hmdp.web import browser, logged_in_user, public
from hmdp.web.access import session_user
from hmdp.web.pages import blueprint
from hmdp.web.redirects import next_page
from hmdp.web.schemas import LAST_PAGE


@blueprint.get("/me", strict_slashes=False)
def me() -> str:
    services, user_id = current_services(), logged_in_user().id
    # Clamp a bad `page` instead of refusing it, since the host's sections may use that name too.
    page = min(max(request.args.get("page", 1, type=int), 1), LAST_PAGE)
    entries, has_more = services[AuditTrail].recent(user_id, page=page)
    return render_template(
        "hmdp/me.html",
        **own_credentials(),
        info=profile.load_info(services, user_id) or {},
        sessions=schemas.SESSIONS.dump(services[Sessions].of_user(user_id)),
        entries=schemas.SHOWN_ACTIVITY.dump(entries),
        page=page,
        has_more=has_more,
    )


@blueprint.get("/me/new-password")
def password() -> str:
    """Ask for a new password, after a user who forgot theirs has logged in with a code."""
    return render_template("hmdp/password.html", **own_credentials(), target=next_page())


@blueprint.get("/me/data")
@public
def own_data() -> ResponseReturnValue:
    """Download the user's data as a page. `user` is the account that the link was shown for."""
    if not session_user():  # a login that led here would leave its form on the screen
        return redirect(url_for(".me", _anchor="security"))
    browser.refuse_another_users_page(request.args.get("user"), logged_in_user())
    return download(_write_page, "html", "text/html; charset=utf-8")


def _write_page(data: export.Export, file: IO[bytes]) -> None:
    pieces = current_app.jinja_env.get_template("hmdp/own_data.html").stream(
        short_parts=data.short_parts,
        endings=chain.from_iterable(map(export.endings_in, data.endings)),
        activity=chain.from_iterable(map(schemas.SHOWN_ACTIVITY.dump, data.activity)),
    )
    pieces.enable_buffering(1000)
    file.writelines(export.in_turn(map(str.encode, pieces)))


def own_credentials() -> dict[str, Any]:
    services, user = current_services(), logged_in_user()
    account = accounts.existing(services.db, user.id)
    is_recent = is_recent_login(services, account, user)
    return {"account": account, "phone": mask(account.phone), "is_recent_login": is_recent}
