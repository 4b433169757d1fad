"""The pages of the second step and of a lost number, and our parts of the core's pages."""

from contextlib import suppress
from typing import Any

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from hmdp.accounts.queries import Account
from hmdp.addons.factors import ADMIN_SECOND_FACTOR, admins, tickets
from hmdp.addons.factors.recovery_codes import RecoveryCodes
from hmdp.addons.factors.tickets import TICKET
from hmdp.addons.factors.views import SECOND_PAGE
from hmdp.core.errors import AnotherStep, WrongCode
from hmdp.core.phone import mask
from hmdp.core.services import current_services
from hmdp.login.web import plain_forms
from hmdp.web import OurBlueprint, browser, logged_in_user, public, refusals
from hmdp.web.access import session_user
from hmdp.web.redirects import next_page
from hmdp.web.templating import PagePart

_COOKIE = "hmdp_ticket"  # in a URL, the ticket would reach logs and the history
blueprint = OurBlueprint("hmdp_factor_pages", __name__, has_pages=True)


def lead_to_the_second_step(refusal: AnotherStep) -> Response:
    """Send a browser to the second step's page, and give an API client the plain refusal."""
    if refusals.is_for_a_page():  # an application's own view has called `log_in`
        response = redirect(url_for(SECOND_PAGE, next=next_page()), 303)
    elif browser.OUR_PAGE in request.environ:
        refusal.beside["nextPage"] = url_for(SECOND_PAGE)
        response = refusals.refuse(refusal)
    else:
        return refusals.refuse(refusal)
    settings = current_services().settings
    secure, lifetime = browser.is_secure(request.environ, settings), TICKET.ttl(settings)
    response.set_cookie(
        _COOKIE, str(refusal.ticket), lifetime, secure=secure, httponly=True, samesite="Lax"
    )
    return response


@blueprint.get("/login/second")
@public
def second_step() -> ResponseReturnValue:
    held = None
    with suppress(WrongCode):
        secret = browser.cookies_of(request.environ).get(_COOKIE, "")
        held = tickets.look_up(current_services(), secret)
    if held is None and session_user():  # such as by the browser's Back button
        return redirect(next_page())
    return render_template(
        "hmdp/factors/second_step.html",
        # The page is not given the account, since the visitor has proved only the number.
        ticket=held and held.ticket,
        secret=held and held.secret,
        target=next_page(),
        notice=plain_forms.last_attempt().get("error"),
    )


@blueprint.get("/login/help")
@public
def lost_number() -> str:
    return render_template("hmdp/factors/lost_number.html", target=next_page())


@blueprint.get("/me/recovery")
def recovery() -> ResponseReturnValue:
    """Show the account page, with its advice on recovery codes, before going on to `next`."""
    account_page, target = url_for("hmdp_pages.me"), next_page()
    return redirect(target if target == account_page else url_for("hmdp_pages.me", next=target))


@blueprint.get("/me/enrol")
def enrol() -> ResponseReturnValue:
    admins.claim_link(current_services(), logged_in_user(), request.args.get("key", ""))
    return redirect(url_for("hmdp_pages.me"))


def _notices(account: Account, **_: Any) -> dict[str, Any]:
    services, user = current_services(), logged_in_user()
    is_asked = ADMIN_SECOND_FACTOR(services.settings) and account.is_privileged
    codes = RecoveryCodes(services)
    return {
        "phone": mask(account.phone),
        "recovery": codes.login_of(user) if account.factors else None,
        "has_unsaved_codes": account.factors and not codes.summary(account.id)["saved"],
        "target": next_page() if "next" in request.args else None,
        "holds_link": admins.holds_link(services, user),
        "lacks_factor": is_asked and not admins.has_passed_a_factor(account, user),
    }


def _card(account: Account, **_: Any) -> dict[str, Any]:
    return RecoveryCodes(current_services()).describe(account.id) if account.factors else {}


def _second_proof(account: Account | None, fully: bool | None, **_: Any) -> dict[str, Any] | None:
    is_asked = current_services().settings.strict_security if fully is None else fully
    return {} if is_asked and account and "totp" in account.factors else None


PARTS = [
    PagePart("second_proof", "hmdp/factors/second_proof.html", _second_proof),
    PagePart("login_help", "hmdp/factors/login_help.html"),
    PagePart("account_notices", "hmdp/factors/notices.html", _notices),
    PagePart("security_intro", "hmdp/factors/intro.html"),
    PagePart("account_cards", "hmdp/factors/card.html", _card),
    PagePart("admin_user", "hmdp/factors/admin_reset.html"),
]
