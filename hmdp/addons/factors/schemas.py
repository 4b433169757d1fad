"""What the routes of factors take."""

from typing import Any, ClassVar

from marshmallow import fields
from marshmallow.validate import Length

from hmdp.errors import InvalidRequest
from hmdp.flows.proof import FactorProof
from hmdp.web import schemas

RECOVERY_CODES = {
    "type": "object",
    "properties": {"recoveryCodes": {"type": "array", "items": {"type": "string"}}},
}


class _Factors(schemas.Input):
    """Those of `second_fields` that are given are passed on as `second`."""

    second_fields: ClassVar[tuple[str, ...]] = ("totp", "recovery_code")
    needs_one: ClassVar[bool] = True
    totp = schemas.SixDigits(metadata={"description": "From the authenticator app"})
    recovery_code = fields.String(data_key="recoveryCode", validate=Length(max=128))

    def shape(self, data: dict[str, Any]) -> None:
        given = [name for name in self.second_fields if name in data]
        if self.needs_one and not given:
            raise InvalidRequest("factor_missing")
        data["second"] = [FactorProof(self.fields[n].data_key or n, data.pop(n)) for n in given]


class AnyFactor(_Factors):
    second_fields: ClassVar[tuple[str, ...]] = ("passkey", "totp", "recovery_code")
    example: ClassVar[dict[str, Any]] = {"totp": "123456"}
    passkey = schemas.PasskeyAnswer()


class WithTicket(schemas.Input):
    example: ClassVar[dict[str, Any]] = {"ticket": "from the answer of /user/login"}
    ticket = fields.String(required=True, validate=Length(max=128))
    cookie = fields.Boolean(metadata={"description": "Without it, as the first step asked"})


class SecondStep(AnyFactor, WithTicket):
    second_fields = (*AnyFactor.second_fields, "password")
    example: ClassVar[dict[str, Any]] = WithTicket.example | AnyFactor.example
    password = fields.String(metadata={"description": "Where `methods` lists it"})


class Proven(schemas.Proven):
    example: ClassVar[dict[str, Any]] = {"code": "123456"}
    recent_login = schemas.Tick(data_key="recentLogin", metadata=schemas.RECENT_LOGIN)


class FullyProven(Proven, _Factors):
    needs_one = False


class Reset(schemas.Input):
    example: ClassVar[dict[str, Any]] = {"removePassword": False}
    password = schemas.Tick(data_key="removePassword", load_default=False)
