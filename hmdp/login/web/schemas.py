"""What the login's routes take and give, and the proofs that other routes take."""

from base64 import b64encode
from contextlib import suppress
from typing import Any, ClassVar

import orjson
from marshmallow import ValidationError, fields, missing, pre_load
from marshmallow.validate import Length, OneOf

from hmdp.core.errors import InvalidRequest
from hmdp.login.rules.proofs import Code, FactorProof, Password, Proof, RecentLogin
from hmdp.login.rules.session import CLIENTS
from hmdp.sms.types import State
from hmdp.web import logged_in_user
from hmdp.web.schemas import Checkbox, Input, Phone, ResponseSchema, SixDigits

RECENT_LOGIN = {"description": "Proof, once, just after a code login"}
CONSENT = {"description": "Consent, where the site has terms"}
TOKEN = {"type": "string", "description": "The token"}


class Solution(fields.String):
    """A solved challenge, as base64 or as an object. Any other value counts as unsolved."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        if isinstance(value, dict):
            with suppress(orjson.JSONEncodeError):
                return b64encode(orjson.dumps(value)).decode()
        return value if isinstance(value, str) else ""


class PasskeyAnswer(fields.Raw):
    """What the browser's `navigator.credentials` gave, as JSON. The add-on checks it."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(metadata={"type": "object"}, **kwargs)


class _PhoneAndConsent(Phone):
    agree = Checkbox(load_default=False, metadata=CONSENT)


class CodeForm(_PhoneAndConsent):
    challenge = Solution(load_default="", metadata={"description": "A solved `/user/challenge`"})


class SessionOptions(Input):
    client = fields.String(load_default="web", validate=OneOf(CLIENTS))
    remember = fields.Boolean(load_default=False)
    cookie = fields.Boolean(
        load_default=False, metadata={"description": "Set the cookie, and return no token"}
    )


class _CodeOrPassword(Input):
    code_key: ClassVar[str] = "code"  # the SMS code's name in the request
    password_field: ClassVar[str] = "password"

    @pre_load
    def _drop_blanks(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        given: dict[str, Any] = super()._drop_blanks(data)
        if (self.fields[self.password_field].data_key or "password") in given:
            try:
                self.fields["code"].deserialize(given.get(self.code_key, missing))
            except ValidationError:
                del given[self.code_key]  # half-typed, before the user switched to the password
        return given


class LoginForm(_CodeOrPassword, _PhoneAndConsent, SessionOptions):
    example: ClassVar[dict[str, Any]] = {"phone": "13800138000", "code": "123456"}

    code = SixDigits()
    password = fields.String()

    def finish(self, data: dict[str, Any]) -> None:
        if "code" not in data and "password" not in data:
            raise InvalidRequest("proof_missing", field="code")


class WithProofs(_CodeOrPassword):
    """The passkey, code, password and recent login that are given are passed on as `proofs`."""

    def finish(self, data: dict[str, Any]) -> None:
        proofs: list[Proof] = []
        if passkey := data.pop("passkey", None):
            proofs.append(FactorProof("passkey", passkey))
        if code := data.pop("code", None):
            proofs.append(Code(code, self.code_key))
        if password := data.pop(self.password_field, None):
            proofs.append(Password(password))
        if data.pop("recent_login", False):
            proofs.append(RecentLogin(logged_in_user()))
        if not proofs:
            raise InvalidRequest("proof_missing", field=self.code_key)
        data["proofs"] = proofs
        super().finish(data)


class Proven(WithProofs):
    example: ClassVar[dict[str, Any]] = {"code": "123456"}

    code = SixDigits()
    password = fields.String()
    passkey = PasskeyAnswer()


class RecentlyProven(Proven):
    recent_login = Checkbox(data_key="recentLogin", metadata=RECENT_LOGIN)


class SecondFactors(Input):
    """Those of `second_fields` that are given are passed on as `second`."""

    second_fields: ClassVar[tuple[str, ...]] = ("totp", "recovery_code")

    totp = SixDigits(metadata={"description": "From the authenticator app"})
    recovery_code = fields.String(data_key="recoveryCode", validate=Length(max=128))

    def finish(self, data: dict[str, Any]) -> None:
        given = [name for name in self.second_fields if name in data]
        data["second"] = [FactorProof(self.fields[n].data_key or n, data.pop(n)) for n in given]


class ProvenChange(Proven, SecondFactors):
    pass


class DeliveryState(ResponseSchema):
    state = fields.Enum(State, by_value=True)


class Delivery(DeliveryState):
    id = fields.String()


SENT: dict[str, Any] = {
    "retryAfter": {"type": "integer", "description": "The seconds until the next send"},
    "delivery": Delivery(),
}
