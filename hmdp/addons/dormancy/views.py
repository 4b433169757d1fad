"""A fresh start, confirming one's number, waking an account, and their parts of the pages."""

import time
from typing import Any, ClassVar

from flask import Response

from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.accounts.queries import Account
from hmdp.addons.dormancy import DORMANT_AFTER, rules
from hmdp.addons.dormancy.fresh_start import shows_the_number, start_fresh
from hmdp.addons.factors import tickets
from hmdp.addons.factors.schemas import WithTicket
from hmdp.addons.factors.views import SECOND_PAGE, resumed_attempt
from hmdp.admin.access import admins_only
from hmdp.core.phone import mask
from hmdp.core.services import current_services
from hmdp.login.web import plain_forms
from hmdp.login.web.attempt import token_answer
from hmdp.login.web.schemas import TOKEN
from hmdp.web import OurBlueprint, gives, logged_in_user, ok, public, takes, visitor
from hmdp.web.schemas import Checkbox, Input, SixDigits, iso_time
from hmdp.web.templating import PagePart

blueprint = OurBlueprint("hmdp_dormancy", __name__, docs_order=43)
plain_forms.accept_on(blueprint, form_page=SECOND_PAGE)


class FreshStart(WithTicket):
    agree = Checkbox(load_default=False, metadata={"description": "If the first step did not"})


class Confirmation(Input):
    example: ClassVar[dict[str, Any]] = {"code": "123456"}

    code = SixDigits(required=True)


@blueprint.post("/user/login/fresh", operation_id="startFresh")
@public
@gives(TOKEN)
@takes(FreshStart())
def fresh(ticket: str, agree: bool, **options: Any) -> Response:
    """After `dormant`: take the number off that account, and log in to a new one."""
    services = current_services()
    held = tickets.look_up(services, ticket)
    with resumed_attempt(held.ticket, agree=agree or held.ticket.agree, **options) as login:
        token = start_fresh(services, held, login)
    return token_answer(token, login)


@blueprint.post("/user/phone/confirm", operation_id="confirmPhone")
@takes(Confirmation())
def confirm(code: str) -> Response:
    """Show that you still hold your number, with a code from `/user/me/code`."""
    rules.confirm_phone(current_services(), logged_in_user().id, visitor(), code=code)
    return ok()


@blueprint.post("/admin/api/users/<id:user_id>/wake", operation_id="wakeUser")
@admins_only
def wake(user_id: int) -> Response:
    """Count a dormant account as active from now, so that a code opens it again."""
    rules.wake(current_services(), user_id, visitor())
    return ok()


def _fresh_start(ticket: tickets.Ticket, **_: Any) -> dict[str, Any] | None:
    is_open = not current_services().settings.sign_up_is_closed
    return {} if is_open and shows_the_number(ticket) else None


def _if_dormant(account: Account, **_: Any) -> dict[str, Any] | None:
    return {} if rules.is_dormant(current_services(), account) else None


def _confirmation(account: Account, **_: Any) -> dict[str, Any] | None:
    """Ask the owner to confirm the number, once half of the time has passed."""
    services = current_services()
    deadline = rules.confirm_by(services, account.id)
    if deadline is None or services[FixedCodes].lists(account.phone):
        return None
    left = deadline - time.time()
    is_due = left < DORMANT_AFTER(services.settings) / 2
    return {
        "is_due": is_due,
        "phone": mask(account.phone),
        "deadline": left > 0 and iso_time(deadline),
    }


PARTS = [
    PagePart("after_second_step", "hmdp/dormancy/fresh_start.html", _fresh_start),
    PagePart("account_notices", "hmdp/dormancy/confirm.html", _confirmation),
    PagePart("admin_user", "hmdp/dormancy/admin_wake.html", _if_dormant),
]
