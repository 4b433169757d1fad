"""The user's pages. Their forms call the JSON routes."""

import re

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from hmdp.db import accounts
from hmdp.errors import NotLoggedIn
from hmdp.flows import profile
from hmdp.flows.services import current_services
from hmdp.phone import mask
from hmdp.web import browser, shapes
from hmdp.web.envelope import message_of
from hmdp.web.host import OurBlueprint
from hmdp.web.open_routes import public
from hmdp.web.session_user import logged_in_user, session_user, why_no_user

blueprint = OurBlueprint("hmdp_pages", __name__)
# Browsers read "//" and "/\" as another host, and drop tabs and newlines before they look.
_LOCAL_TARGET = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]{0,2000}")


@blueprint.get("/")
@public
def home() -> str:
    return render_template("hmdp/home.html")


@blueprint.get("/login")
@public
def login() -> ResponseReturnValue:
    target = request.args.get("next", "")
    if not _LOCAL_TARGET.fullmatch(target):
        target = url_for(".me")
    if session_user():
        return redirect(target)
    refusal = why_no_user()
    notice = refusal.message != "not_logged_in" and message_of(
        current_services(), refusal, request.environ
    )
    if isinstance(refusal, NotLoggedIn) and refusal.reason:
        browser.clear_cookie(request.environ)  # said once; a ban may be lifted by the next visit
    return render_template("hmdp/login.html", target=target, notice=notice)


@blueprint.get("/me")
def me() -> str:
    services = current_services()
    account = accounts.existing(services.db, logged_in_user().id)
    return render_template(
        "hmdp/me.html",
        account=account,
        phone=mask(account.phone),
        info=profile.load_info(services, account.id) or {},
        sessions=shapes.SESSIONS.dump(services.sessions.of_user(account.id)),
        entries=shapes.OWN_ACTIVITY.dump(services.audit.recent(account.id)),
    )
