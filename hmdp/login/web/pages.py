"""The login page. Its forms call the JSON routes."""

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from hmdp.core.errors import NotLoggedIn
from hmdp.core.services import current_services
from hmdp.login.web import plain_forms
from hmdp.login.web.cookies import share_cookie
from hmdp.web import browser, languages, public
from hmdp.web.access import session_user, why_no_user
from hmdp.web.pages import blueprint
from hmdp.web.redirects import next_page, wants_a_new_login


@blueprint.get("/login", strict_slashes=False)
@public
def login() -> ResponseReturnValue:
    target = next_page()
    if (user := session_user()) and not wants_a_new_login(target, user):
        share_cookie(request.environ, current_services(), user)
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
    )


def _why_asked() -> str | None:
    if session_user():
        return languages.page_text("page.log_in_again")
    refusal = why_no_user()
    if isinstance(refusal, NotLoggedIn) and refusal.reason:
        browser.clear_cookie(request.environ)  # so that the reason is shown only once
    return None if refusal.message == "not_logged_in" else languages.explain(refusal)
