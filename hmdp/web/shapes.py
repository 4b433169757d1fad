"""What routes give. These schemas render lists, and describe everything in the OpenAPI document."""

from datetime import UTC, datetime
from typing import Any

from marshmallow import Schema, fields, post_dump, pre_dump

from hmdp.core.phone import mask
from hmdp.protocol.device_labels import UNKNOWN_DEVICE
from hmdp.sms.types import Delivery, State
from hmdp.web.session_user import session_user

TOKEN = {"type": "string", "description": "The token"}


def iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Time(fields.DateTime):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> str | None:
        return iso_time(value) if value else None


class MaskedPhone(fields.String):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> str:
        return mask(value)


class Shape(Schema):
    @post_dump
    def _leave_nulls_out(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {name: value for name, value in data.items() if value is not None}


class User(Shape):
    id = fields.Integer()
    nick_name = fields.String(data_key="nickName")
    icon = fields.String()


class UserInfo(Shape):
    user_id = fields.Integer(data_key="userId")
    city = fields.String()
    introduce = fields.String()
    fans = fields.Integer()
    followee = fields.Integer()
    gender = fields.Boolean()
    birthday = fields.Date()
    credits = fields.Integer()
    level = fields.Boolean()


class ListedUser(User):
    phone = MaskedPhone()
    is_admin = fields.Boolean(data_key="admin")
    banned = fields.Boolean()


class FullPhone(Shape):
    phone = fields.String()


class Session(Shape):
    id = fields.String()
    client = fields.String()
    device = fields.Function(lambda s: s.device or UNKNOWN_DEVICE, metadata={"type": "string"})
    address = fields.String(data_key="ip")
    login_at = Time(data_key="loginAt")
    seen_at = Time(data_key="lastSeenAt")
    current = fields.Function(
        lambda s: s.ref == getattr(session_user(), "ref", None), metadata={"type": "boolean"}
    )


class _Entry(Shape):
    at = Time()
    action = fields.String()
    detail = fields.String()
    method = fields.String(metadata={"description": "Of a login"})
    attempts = fields.Integer(metadata={"description": "How many failed attempts it stands for"})


def _own_address(entry: Any) -> Any:
    """That of the device in `detail`. An admin's name and address are not the user's business."""
    if entry.action == "end_session":
        return entry.ended_address
    return entry.address if entry.actor.startswith("user:") else None


class OwnActivity(_Entry):
    address = fields.Function(_own_address, data_key="ip", metadata={"type": "string"})


class AuditEntry(_Entry):
    address = fields.String(data_key="ip", metadata={"description": "The actor's"})
    ended_address = fields.String(data_key="endedIp")
    actor = fields.String()
    user_id = fields.Integer(data_key="userId")


class ServiceKey(Shape):
    name = fields.String()
    scope = fields.String()
    created_at = Time(data_key="createdAt")
    made_by = fields.String(data_key="madeBy", metadata={"description": "Such as `admin:7`"})


class Stats(Shape):
    online_users = fields.Integer(data_key="onlineUsers")
    logins_today = fields.Integer(data_key="loginsToday")
    messages_today = fields.Integer(data_key="messagesToday")


class DeliveryState(Shape):
    state = fields.Enum(State, by_value=True)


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


class Obstacle(Shape):
    name = fields.String()
    retry_after = fields.Integer(data_key="retryAfter")


class Findings(Shape):
    messages = fields.List(fields.Nested(Message))
    limits = fields.List(fields.Nested(Obstacle))


class Block(Shape):
    pattern = fields.String()
    created_at = Time(data_key="createdAt")


class CodeCounts(Shape):
    day = fields.Date()
    provider = fields.String()
    sent = fields.Integer()
    refused = fields.Integer()
    delivered = fields.Integer()
    undelivered = fields.Integer()
    used = fields.Integer()


USER = User()
LISTED_USERS = ListedUser(many=True)
SESSIONS = Session(many=True)
OWN_ACTIVITY = OwnActivity(many=True)
AUDIT_ENTRIES = AuditEntry(many=True)
SERVICE_KEYS = ServiceKey(many=True)
FINDINGS = Findings()
BLOCKS = Block(many=True)
CODE_COUNTS = CodeCounts(many=True)
