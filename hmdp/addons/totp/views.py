"""`/user/totp`, and its section of the account page."""

from typing import Any, ClassVar

import segno
from flask import Response

from hmdp.accounts.queries import Account
from hmdp.addons.factors import schemas
from hmdp.addons.factors.recovery_codes import RecoveryLogin
from hmdp.addons.totp import setup
from hmdp.core.services import current_services
from hmdp.login.web.schemas import RecentlyProven
from hmdp.me.views import ok_and_still_known
from hmdp.web import OurBlueprint, gives, logged_in_user, ok, takes, visitor
from hmdp.web.schemas import Input, SixDigits

blueprint = OurBlueprint("hmdp_totp", __name__, url_prefix="/user", docs_order=41)


class Confirmation(Input):
    example: ClassVar[dict[str, Any]] = {"totp": "123456"}
    totp = SixDigits(required=True)


@blueprint.post("/totp", operation_id="beginTotp")
@gives({"type": "object", "properties": {name: {"type": "string"} for name in setup.Setup._fields}})
@takes(RecentlyProven())
def begin(**given: Any) -> Response:
    """Begin to set up an authenticator app, with a proof. Show `uri` as a QR code.

    After a login by recovery code, `recentLogin` begins to replace the app that is on.
    """
    return ok(setup.begin(current_services(), logged_in_user(), visitor(), **given)._asdict())


@blueprint.put("/totp", operation_id="confirmTotp")
@gives(schemas.RECOVERY_CODES)
@takes(Confirmation())
def confirm(totp: str) -> Response:
    """Turn it on with the app's first code. Ends your other sessions."""
    codes = setup.confirm(current_services(), logged_in_user(), visitor(), totp=totp)
    return ok_and_still_known({"recoveryCodes": codes})


@blueprint.delete("/totp", operation_id="removeTotp")
@takes(schemas.AnyFactor())
def turn_off(**given: Any) -> Response:
    """Turn it off, by `totp`, `recoveryCode` or `passkey`. Ends your other sessions."""
    setup.turn_off(current_services(), logged_in_user(), visitor(), **given)
    return ok_and_still_known()


def section(account: Account, **_: Any) -> dict[str, Any]:
    can_begin = setup.can_begin(current_services(), account, logged_in_user())
    return {"can_begin": can_begin, **(_pending(account) if can_begin else {})}


def replacement(account: Account, recovery: RecoveryLogin, **_: Any) -> dict[str, Any] | None:
    """Offer to replace the app after a login by recovery code, unless the usual section can."""
    if setup.can_begin(current_services(), account, logged_in_user()):
        return None
    pending = _pending(account)
    is_open = pending["setup"] or recovery.is_recent or not recovery.codes_left
    return pending if is_open else None


def _pending(account: Account) -> dict[str, Any]:
    """Return the unfinished set-up, since a phone may reload the page while the app is open."""
    pending = setup.pending(current_services(), account, logged_in_user())
    qr_code = pending and segno.make_qr(pending.uri).svg_data_uri(scale=4, light="white")
    return {"setup": pending, "qr_code": qr_code}
