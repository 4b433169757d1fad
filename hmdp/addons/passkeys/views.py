"""`/user/login/passkey` and `/user/passkeys`"""

from typing import Any, ClassVar

from flask import Response
from marshmallow import ValidationError, fields
from marshmallow.validate import Length

from hmdp.addons.factors import tickets
from hmdp.addons.factors.schemas import FullyProven
from hmdp.addons.passkeys import changes, models
from hmdp.addons.passkeys.factor import LISTED, PASSKEY, Passkeys
from hmdp.core.errors import InvalidRequest
from hmdp.core.services import current_services
from hmdp.login.web.attempt import login_attempt, token_answer
from hmdp.login.web.schemas import TOKEN, PasskeyAnswer, SessionOptions
from hmdp.me.views import ok_and_still_known
from hmdp.web import OurBlueprint, gives, logged_in_user, ok, public, takes, visitor
from hmdp.web.schemas import Input, Line, visible

blueprint = OurBlueprint("hmdp_passkeys", __name__, url_prefix="/user", docs_order=42)
_OPTIONS = {"type": "object", "description": "For `navigator.credentials`, with bytes in base64url"}


class Name(Line):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(validate=[Length(1, models.LONGEST_NAME), visible], **kwargs)

    def deserialize(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().deserialize(*args, **kwargs)
        except ValidationError:  # the usual text is about a service key's name
            raise InvalidRequest("bad_passkey_name", field="name") from None


class MaybeTicket(Input):
    ticket = fields.String(load_default="", validate=Length(max=128))


class Answer(Input):
    example: ClassVar[dict[str, Any]] = {"passkey": {"id": "from the browser"}}
    passkey = PasskeyAnswer(required=True)


class PasskeyLogin(Answer, SessionOptions):
    pass


class NewPasskey(Answer):
    name = Name(load_default="", metadata={"description": "Without it, the device's"})


class NewName(Input):
    example: ClassVar[dict[str, Any]] = {"name": "Work laptop"}
    name = Name(required=True)


@blueprint.post("/login/passkey/options", operation_id="beginPasskeyLogin")
@public
@gives(_OPTIONS)
@takes(MaybeTicket())
def login_options(ticket: str) -> Response:
    """Begin a login by passkey. With a `ticket`, it is for `/user/login/second`."""
    services = current_services()
    user_id = tickets.look_up(services, ticket).account.id if ticket else None
    return ok(Passkeys(services).options(user_id))


@blueprint.post("/login/passkey", operation_id="logInWithPasskey")
@public
@gives(TOKEN)
@takes(PasskeyLogin())
def login(passkey: Any, **options: Any) -> Response:
    """Log in with a passkey. It needs no phone and no second step."""
    with login_attempt(PASSKEY, proved=[PASSKEY], **options) as login:
        token = Passkeys(current_services()).log_in(passkey, login)
    return token_answer(token, login)


@blueprint.get("/passkeys", operation_id="listPasskeys")
@gives(LISTED)
def listing() -> Response:
    """Your passkeys, oldest first."""
    return ok(LISTED.dump(models.of_user(current_services().db, logged_in_user().id)))


@blueprint.post("/passkeys/options", operation_id="beginPasskey")
@gives(_OPTIONS)
@takes(FullyProven())
def begin(**proofs: Any) -> Response:
    """Begin to add a passkey. With an authenticator app, `code` or `password` needs `totp`."""
    return ok(changes.begin(current_services(), logged_in_user(), visitor(), **proofs))


@blueprint.post("/passkeys", operation_id="addPasskey")
@gives(
    {"type": "object", "description": "`id` and `name`, and `recoveryCodes` if there are new ones"}
)
@takes(NewPasskey())
def add(**given: Any) -> Response:
    """Add the passkey that the browser has made. An account's first factor ends other sessions."""
    return ok_and_still_known(changes.add(current_services(), logged_in_user(), visitor(), **given))


@blueprint.post("/passkeys/proof", operation_id="beginPasskeyProof")
@gives(_OPTIONS)
def proof_options() -> Response:
    """Begin to use a passkey as the proof for a change. Its answer goes into `passkey`."""
    return ok(Passkeys(current_services()).options(logged_in_user().id))


@blueprint.patch("/passkeys/<passkey_id>", operation_id="renamePasskey")
@takes(NewName())
def rename(passkey_id: str, name: str) -> Response:
    """Rename one of your passkeys."""
    changes.rename(current_services(), logged_in_user(), passkey_id, name)
    return ok()


@blueprint.delete("/passkeys/<passkey_id>", operation_id="removePasskey")
@takes(FullyProven())
def remove(passkey_id: str, **given: Any) -> Response:
    """Remove one of your passkeys, with a proof. Ends your other sessions."""
    changes.remove(current_services(), logged_in_user(), visitor(), passkey_id, **given)
    return ok_and_still_known()
