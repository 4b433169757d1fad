"""`/user/login/fresh`, an admin's way to wake an account, and their parts of the pages."""

from functools import partial
from typing import Any

from flask import Response

from hmdp.addons.dormancy import rules
from hmdp.addons.dormancy.fresh_start import shows_the_number, start_fresh
from hmdp.addons.factors import tickets
from hmdp.addons.factors.routes import SECOND_PAGE, go_on_with
from hmdp.addons.factors.schemas import WithTicket
from hmdp.db.accounts import Account
from hmdp.flows.addon_points import PagePart
from hmdp.flows.services import current_services
from hmdp.web import plain_forms, refusals
from hmdp.web.admin_api import admins_only
from hmdp.web.envelope import ok
from hmdp.web.host import OurBlueprint
from hmdp.web.inputs import gives, takes
from hmdp.web.open_routes import public
from hmdp.web.schemas import Tick
from hmdp.web.shapes import TOKEN
from hmdp.web.visitors import visitor

blueprint = OurBlueprint("hmdp_dormancy", __name__)
refusals.answer_errors_of(blueprint)
plain_forms.answer_them_for(blueprint, form_page=SECOND_PAGE)


class FreshStart(WithTicket):
    agree = Tick(load_default=False, metadata={"description": "If the first step did not"})


@blueprint.post("/user/login/fresh")
@public
@gives(TOKEN)
@takes(FreshStart())
def fresh(ticket: str, agree: bool, **options: Any) -> Response:
    """After `dormant`: take the number off that account, and log in to a new one."""
    services = current_services()
    held = tickets.look_up(services, ticket)
    flow = partial(start_fresh, services, held)
    return go_on_with(held.ticket, flow, agree=agree or held.ticket.agree, **options)


@blueprint.post("/admin/api/users/<id:user_id>/wake")
@admins_only
def wake(user_id: int) -> Response:
    """Count a dormant account as active from now, so that a code opens it again."""
    rules.wake(current_services(), user_id, visitor())
    return ok()


def _fresh_start(ticket: tickets.Ticket, **_: Any) -> dict[str, Any] | None:
    is_open = not current_services().settings.sign_up_is_closed
    return {} if is_open and shows_the_number(ticket) else None


def _if_dormant(account: Account, **_: Any) -> dict[str, Any] | None:
    return {} if rules.is_dormant(current_services(), account.id) else None


PARTS = [
    PagePart("after_second_step", "hmdp/dormancy/fresh_start.html", _fresh_start),
    PagePart("admin_user", "hmdp/dormancy/admin_wake.html", _if_dormant),
]
