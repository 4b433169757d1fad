"""What the routes of a user's own account take and give."""

from datetime import date
from typing import Any, ClassVar

from marshmallow import EXCLUDE, Schema, ValidationError, fields, pre_dump, pre_load
from marshmallow.validate import Length, Regexp

from hmdp.core.user_text import ICON_FORM, LONGEST_ICON, LONGEST_NICKNAME
from hmdp.login.web.schemas import (
    RECENT_LOGIN,
    DeliveryState,
    PasskeyAnswer,
    ProvenChange,
    SecondFactors,
    WithProofs,
)
from hmdp.sessions.devices import UNKNOWN_DEVICE
from hmdp.sms.types import Delivery
from hmdp.web.access import session_user
from hmdp.web.schemas import Checkbox, Digits, Line, ResponseSchema, SixDigits, Time, visible

_RETRY = {"description": "The last answer was lost. Succeed if that request made this change"}


def _born(day: date) -> None:
    if not date(1900, 1, 1) <= day <= date.today():
        raise ValidationError("out of range")


class NewPassword(WithProofs, SecondFactors):
    example: ClassVar[dict[str, Any]] = {"password": "choose your own", "code": "123456"}
    password_field = "old_password"
    password = fields.String(load_default="")  # so that a blank one is weak, not malformed
    code = SixDigits()
    old_password = fields.String(data_key="oldPassword")
    passkey = PasskeyAnswer()
    recent_login = Checkbox(data_key="recentLogin", metadata=RECENT_LOGIN)
    retry = Checkbox(load_default=False, metadata=_RETRY)


class NewPhone(ProvenChange):
    example: ClassVar[dict[str, Any]] = {
        "newPhone": "13900139000",
        "newCode": "654321",
        "code": "123456",
    }

    new_phone = Digits(data_key="newPhone", required=True)
    new_code = SixDigits(data_key="newCode", required=True)
    region = fields.String()
    retry = Checkbox(load_default=False, metadata=_RETRY)


class ProfileEdit(Schema):
    example: ClassVar[dict[str, Any]] = {
        "nickName": "小鱼同学",
        "icon": "",
        "city": "杭州",
        "introduce": "Hello",
        "gender": True,
        "birthday": "1990-01-31",
    }

    nick_name = Line(data_key="nickName", validate=[Length(1, LONGEST_NICKNAME), visible])
    icon = Line(validate=[Length(max=LONGEST_ICON), Regexp(ICON_FORM)])
    city = Line(validate=Length(max=64), allow_none=True)
    introduce = Line(lines=True, validate=Length(max=128), allow_none=True)
    gender = fields.Boolean(allow_none=True)
    birthday = fields.Date(validate=_born, allow_none=True)

    class Meta:
        unknown = EXCLUDE

    @pre_load
    def _blanks_clear(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        cleared: dict[str, Any] = {k: None for k in ("gender", "birthday") if data.get(k) == ""}
        return data | cleared | ({"icon": ""} if data.get("icon", "") is None else {})


class User(ResponseSchema):
    id = fields.Integer()
    nick_name = fields.String(data_key="nickName")
    icon = fields.String()


class OwnUser(User):
    roles = fields.List(fields.String(), metadata={"description": "Only if there are any"})


class UserInfo(ResponseSchema):
    user_id = fields.Integer(data_key="userId")
    city = fields.String()
    introduce = fields.String()
    fans = fields.Integer()
    followee = fields.Integer()
    gender = fields.Boolean()
    birthday = fields.Date()
    credits = fields.Integer()
    level = fields.Boolean()


class Session(ResponseSchema):
    id = fields.String()
    client = fields.String()
    device = fields.Function(lambda s: s.device or UNKNOWN_DEVICE, metadata={"type": "string"})
    address = fields.String(data_key="ip")
    login_at = Time(data_key="loginAt")
    seen_at = Time(data_key="lastSeenAt")
    current = fields.Function(
        lambda s: s.key == getattr(session_user(), "session_key", None),
        metadata={"type": "boolean"},
    )


class Entry(ResponseSchema):
    at = Time()
    action = fields.String()
    detail = fields.String()
    method = fields.String(metadata={"description": "Of a login"})
    second_step = fields.String(data_key="secondStep", metadata={"description": "Such as `totp`"})
    attempts = fields.Integer(metadata={"description": "How many failed attempts it stands for"})


def _own_address(entry: Any) -> Any:
    """Return the address of the device in `detail`. Another person's is never shown."""
    if entry.action == "end_session":
        return entry.ended_address
    return entry.address if entry.actor == f"user:{entry.user_id}" else None


class OwnActivity(Entry):
    address = fields.Function(_own_address, data_key="ip", metadata={"type": "string"})


class ShownActivity(Entry):
    """For the pages, where `ip` is always the actor's, as in the admin's entries."""

    ip = fields.Function(lambda e: e.address if e.actor == f"user:{e.user_id}" else None)
    ended_address = fields.String(data_key="endedIp")


class Attempt(DeliveryState):
    provider = fields.String()
    error = fields.Function(lambda each: each["error"] or None, metadata={"type": "string"})


class Message(Attempt):
    at = Time()
    kind = fields.String(metadata={"description": "`alert`. A code has none"})
    used = fields.Boolean()
    others = fields.List(fields.Nested(Attempt), metadata={"description": "Also tried"})

    @pre_dump
    def _from_the_record(self, delivery: Delivery, **_: Any) -> dict[str, Any]:
        outcome = delivery.outcome
        others = [each._asdict() for each in delivery.attempts if each.provider != outcome.provider]
        return outcome._asdict() | {
            "at": delivery.asked_at_ms // 1000,
            "kind": None if delivery.kind == "code" else delivery.kind,
            "used": delivery.is_used or None,
            "others": others or None,
        }


USER = User()
SESSIONS = Session(many=True)
OWN_ACTIVITY = OwnActivity(many=True)
SHOWN_ACTIVITY = ShownActivity(many=True)
