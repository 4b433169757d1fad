"""What the routes of factors take."""

from typing import Any, ClassVar

from marshmallow import fields
from marshmallow.validate import Length

from hmdp.core.errors import InvalidRequest
from hmdp.login.web.schemas import PasskeyAnswer, RecentlyProven, SecondFactors
from hmdp.web.schemas import Checkbox, Input

RECOVERY_CODES = {
    "type": "object",
    "properties": {"recoveryCodes": {"type": "array", "items": {"type": "string"}}},
}


class AnyFactor(SecondFactors):
    second_fields: ClassVar[tuple[str, ...]] = ("passkey", "totp", "recovery_code")
    example: ClassVar[dict[str, Any]] = {"totp": "123456"}
    passkey = PasskeyAnswer()

    def finish(self, data: dict[str, Any]) -> None:
        super().finish(data)
        if not data["second"]:
            raise InvalidRequest("factor_missing")


class WithTicket(Input):
    example: ClassVar[dict[str, Any]] = {"ticket": "from the answer of /user/login"}
    ticket = fields.String(required=True, validate=Length(max=128))
    cookie = fields.Boolean(metadata={"description": "Without it, as the first step asked"})


class SecondStep(AnyFactor, WithTicket):
    second_fields = (*AnyFactor.second_fields, "password")
    example: ClassVar[dict[str, Any]] = WithTicket.example | AnyFactor.example
    password = fields.String(metadata={"description": "Where `methods` lists it"})


class FullyProven(RecentlyProven, SecondFactors):
    pass


class SavedCodes(Input):
    example: ClassVar[dict[str, Any]] = {"recoveryCode": "one of the codes"}

    recovery_code = fields.String(data_key="recoveryCode", required=True, validate=Length(max=128))


class Reset(Input):
    example: ClassVar[dict[str, Any]] = {"removePassword": False}
    password = Checkbox(data_key="removePassword", load_default=False)
