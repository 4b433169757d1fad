"""The user's pages. Their forms call the JSON routes."""

import re
from functools import partial
from typing import Any

import phonenumbers
from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from hmdp.db import accounts
from hmdp.errors import NotLoggedIn
from hmdp.flows import profile
from hmdp.flows.services import current_services
from hmdp.phone import mask
from hmdp.translations import translate
from hmdp.web import browser, shapes
from hmdp.web.envelope import language_of, message_of
from hmdp.web.hooks import public, why_no_user

blueprint = Blueprint("hmdp_pages", __name__)
# Browsers read "//" and "/\" as another host, and drop tabs and newlines before they look.
_LOCAL_TARGET = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]{0,2000}")


@blueprint.app_context_processor
def page_helpers() -> dict[str, Any]:
    if not request:
        return {}
    language, settings = language_of(request.environ), current_services().settings
    return {
        "language": language,
        "t": partial(translate, language),
        "site_name": settings.site_name,
        "dial_codes": {r: phonenumbers.country_code_for_region(r) for r in settings.regions},
        "codes_go_to_console": current_services().providers.is_console,
    }


@blueprint.get("/")
@public
def home() -> str:
    return render_template("home.html")


@blueprint.get("/login")
@public
def login() -> ResponseReturnValue:
    target = request.args.get("next", "")
    if not _LOCAL_TARGET.fullmatch(target):
        target = url_for(".me")
    if g.user:
        return redirect(target)
    refusal = why_no_user()
    language = language_of(request.environ)
    notice = refusal.message != "not_logged_in" and message_of(refusal, language)
    if isinstance(refusal, NotLoggedIn) and refusal.reason:
        browser.clear_cookie(request.environ)  # said once; a ban may be lifted by the next visit
    return render_template("login.html", target=target, notice=notice)


@blueprint.get("/me")
def me() -> str:
    services = current_services()
    account = accounts.existing(services.db, g.user.id)
    return render_template(
        "me.html",
        account=account,
        phone=mask(account.phone),
        info=profile.load_info(services, account.id) or {},
        sessions=shapes.SESSIONS.dump(services.sessions.of_user(account.id)),
        entries=shapes.OWN_ACTIVITY.dump(services.audit.recent(account.id)),
    )
