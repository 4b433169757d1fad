"""The second step of a login, new recovery codes, and an admin's reset."""

from contextlib import AbstractContextManager, suppress
from typing import Any

from flask import Response, request, url_for

from hmdp.addons.factors import changes, schemas, tickets
from hmdp.addons.factors.recovery_codes import RECOVERY_CODE, RecoveryCodes
from hmdp.addons.factors.second_step import finish_login
from hmdp.admin.access import admins_only
from hmdp.core.errors import Failure
from hmdp.core.services import current_services
from hmdp.login.rules.proofs import FactorProof, with_any
from hmdp.login.rules.session import Login
from hmdp.login.web import plain_forms
from hmdp.login.web.attempt import login_attempt, token_answer
from hmdp.login.web.schemas import TOKEN
from hmdp.web import OurBlueprint, browser, gives, logged_in_user, ok, public, takes, visitor

SECOND_PAGE, CODES_PAGE = "hmdp_factor_pages.second_step", "hmdp_factor_pages.recovery"
blueprint = OurBlueprint("hmdp_factors", __name__, docs_order=40)
plain_forms.accept_on(blueprint, form_page=SECOND_PAGE)


@blueprint.post("/user/login/second", operation_id="finishLogin")
@public
@gives(TOKEN)
@takes(schemas.SecondStep())
def second_step(ticket: str, second: list[FactorProof], **options: Any) -> Response:
    """Finish a login that was answered with a `ticket`, by one of the `methods` beside it.

    After a recovery code, the top-level `recoveryCodesLeft` counts the others.
    """
    services = current_services()
    held = tickets.look_up(services, ticket)
    with resumed_attempt(held.ticket, **options) as login:
        token, used = with_any(second, lambda p: (finish_login(services, held, p, login), p.name))
    told = _after_a_recovery_code(held.account.id) if used == RECOVERY_CODE else {}
    return token_answer(token, login, **told)


def _after_a_recovery_code(user_id: int) -> dict[str, Any]:
    told: dict[str, Any] = {}
    if browser.OUR_PAGE in request.environ:
        told["nextPage"] = url_for(CODES_PAGE)
    with suppress(Failure):  # the login has worked
        told["recoveryCodesLeft"] = RecoveryCodes(current_services()).summary(user_id)["left"]
    return told


def resumed_attempt(ticket: tickets.Ticket, **changed: Any) -> AbstractContextManager[Login]:
    """Go on with the login, for the kind of session that its first step asked for."""
    options = {name: getattr(ticket, name) for name in tickets.LOGIN_OPTIONS}
    return login_attempt(proved=ticket.proved, **options | changed)


@blueprint.post("/user/recovery-codes", operation_id="renewRecoveryCodes")
@gives(schemas.RECOVERY_CODES)
@takes(schemas.FullyProven())
def renew_recovery_codes(**proofs: Any) -> Response:
    """Replace your recovery codes. With an authenticator app, `code` or `password` needs `totp`."""
    codes = changes.renew_recovery_codes(current_services(), logged_in_user(), visitor(), **proofs)
    return ok({"recoveryCodes": codes})


@blueprint.post("/user/recovery-codes/saved", operation_id="confirmRecoveryCodes")
@takes(schemas.SavedCodes())
def confirm_saved(recovery_code: str) -> Response:
    """Confirm that you have saved the codes, by giving one of them. It is not used up."""
    RecoveryCodes(current_services()).confirm_saved(logged_in_user().id, recovery_code)
    return ok()


@blueprint.delete("/admin/api/users/<id:user_id>/factors", operation_id="resetUserFactors")
@admins_only
@takes(schemas.Reset())
def reset(user_id: int, password: bool) -> Response:
    """Remove another user's authenticator app, passkeys and recovery codes. Ends their sessions."""
    changes.reset_factors(current_services(), user_id, visitor(), password=password)
    return ok()
