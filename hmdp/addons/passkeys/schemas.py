"""What the routes of passkeys take."""

from typing import Any, ClassVar

from marshmallow import ValidationError, fields
from marshmallow.validate import Length

from hmdp.addons.passkeys import models
from hmdp.core.errors import InvalidRequest
from hmdp.login.web.schemas import PasskeyAnswer, SessionOptions
from hmdp.web.schemas import Input, Line, visible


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
