"""The offer after a code login, and our parts of the other pages."""

from contextlib import suppress
from typing import Any

from flask import redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.accounts.queries import Account
from hmdp.addons.factors import ADMIN_SECOND_FACTOR
from hmdp.addons.factors.recovery_codes import RecoveryCodes
from hmdp.addons.factors.tickets import Ticket
from hmdp.addons.factors.views import CODES_PAGE
from hmdp.addons.passkeys import models
from hmdp.addons.passkeys.ceremonies import current_party
from hmdp.addons.passkeys.factor import LISTED, PASSKEY
from hmdp.core.errors import Failure
from hmdp.core.services import current_services
from hmdp.me.pages import own_credentials
from hmdp.web import OurBlueprint
from hmdp.web.redirects import next_page
from hmdp.web.templating import PagePart

blueprint = OurBlueprint("hmdp_passkey_pages", __name__, has_pages=True)


@blueprint.get("/me/passkey/offer")
def offer() -> ResponseReturnValue:
    """Offer a passkey once. The login page comes here after a code, if the device supports them."""
    with suppress(Failure):  # the login has worked, so the offer must not get in its way
        if _is_due():
            return redirect(url_for(".first_passkey", next=next_page()))
    return redirect(next_page())


def _is_due() -> bool:
    services, own = current_services(), own_credentials()
    account = own["account"]
    reasons_against = (
        PASSKEY in account.factors or current_party() is None or not own["is_recent_login"],
        next_page().startswith(url_for("hmdp_pages.me") + "/"),  # these need the recent login
        account.is_privileged and ADMIN_SECOND_FACTOR(services.settings),  # it would not count
        services[FixedCodes].lists(account.phone),  # it would shut the other testers out
    )
    return not any(reasons_against) and models.record_offer(services.db, account.id)


@blueprint.get("/me/passkey")
def first_passkey() -> ResponseReturnValue:
    own, party = own_credentials(), current_party()
    if party is None or PASSKEY in own["account"].factors:
        is_saved = RecoveryCodes(current_services()).summary(own["account"].id)["saved"]
        return redirect(next_page() if is_saved else url_for(CODES_PAGE, next=next_page()))
    return render_template("hmdp/passkeys/offer.html", **own, party=party, target=next_page())


def _where_they_work(**_: Any) -> dict[str, Any] | None:
    party = current_party()
    return party and {"party": party}


def _second_step(ticket: Ticket, **_: Any) -> dict[str, Any] | None:
    party = current_party()
    return party and {"party": party, "is_a_method": PASSKEY in ticket.methods}


def _proof(account: Account | None, **_: Any) -> dict[str, Any] | None:
    return _where_they_work() if account and PASSKEY in account.factors else None


def _section(account: Account, **_: Any) -> dict[str, Any]:
    own = models.of_user(current_services().db, account.id) if PASSKEY in account.factors else ()
    return {"party": current_party(), "passkeys": LISTED.dump(own)}


PARTS = [
    PagePart("login_methods", "hmdp/passkeys/login.html", _where_they_work),
    PagePart("second_step", "hmdp/passkeys/second_step.html", _second_step),
    PagePart("proof", "hmdp/passkeys/proof.html", _proof),
    PagePart("factors", "hmdp/passkeys/section.html", _section),
]
