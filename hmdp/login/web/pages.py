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
from hmdp.web.templating import HERE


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
        notice=attempt["error"] if "error" in attempt else _why_asked(target),
        typed=attempt.get("typed", {}),
        sent=attempt.get("sent", {}),
    )


def _why_asked(target: str) -> str | None:
    if session_user():
        return languages.page_text("page.log_in_again")
    refusal = why_no_user()
    if not isinstance(refusal, NotLoggedIn) or (
        refusal.message != "not_logged_in" and not refusal.reason
    ):
        return languages.explain(refusal)
    if browser.cookie_tokens(request.environ):
        name = f"error.{refusal.reason}" if refusal.reason else "page.logged_out"
        # The reason goes with the cookie, so it is shown only once. The language switch keeps it.
        browser.clear_cookie(request.environ)
        request.environ[HERE] = url_for(
            ".login", next=target, why=plain_forms.signed({"why": name})
        )
    else:
        name = plain_forms.unsigned(request.args.get("why", "")).get("why", "")
    return name and languages.page_text(name)
