"""What the admin's routes take and give."""

from datetime import date
from typing import Any, ClassVar

from marshmallow import fields, pre_dump
from marshmallow.validate import Length, OneOf, Range

from hmdp.accounts.queries import Account
from hmdp.admin.service_keys import SCOPES
from hmdp.core.phone import mask
from hmdp.me.schemas import Entry, Message, User
from hmdp.sms.error_codes import cause_of
from hmdp.sms.types import Delivery
from hmdp.web.schemas import Checkbox, Digits, Input, Line, Paging, ResponseSchema, Time, iso_time

_DAYS = Range(date(1971, 1, 1), date(2999, 1, 1))


class PhoneForUser(Input):
    example: ClassVar[dict[str, Any]] = {"newPhone": "13900139000"}

    new_phone = Digits(data_key="newPhone", required=True)
    region = fields.String()


class UserSearch(Paging):
    q = Line(load_default="", validate=Length(max=64))


class UserTable(UserSearch):
    role = Line(load_default="", validate=Length(max=32))
    state = fields.String(load_default="", validate=OneOf(["active", "banned"]))
    joined = fields.Integer(load_default=0, validate=Range(1, 3650))
    seen = fields.Integer(load_default=0, validate=Range(1, 3650))


class AuditFilter(Paging):
    rules: ClassVar[dict[str, str]] = {"since": "bad_day", "until": "bad_day"}

    user = Line(load_default="", validate=Length(max=64), metadata={"description": "Id or phone"})
    action = Line(load_default="", validate=Length(max=32))
    actor = Line(
        load_default="",
        validate=Length(max=80),
        metadata={"description": "As an entry has it, or a kind such as `admin`, an id or a phone"},
    )
    since = fields.Date(load_default=None, validate=_DAYS)
    until = fields.Date(load_default=None, validate=_DAYS, metadata={"description": "Included"})
    utc_offset = fields.Integer(
        data_key="utcOffset",
        load_default=None,
        validate=Range(-900, 900),
        metadata={"description": "Of those days, in minutes. By default, the server's"},
    )


class KeyAudit(Input):
    example: ClassVar[dict[str, Any]] = {"fix": False}

    fix = Checkbox(load_default=False, metadata={"description": "Repair our own keys"})


class BlockPattern(Input):
    example: ClassVar[dict[str, Any]] = {"pattern": "203.0.113.0/24"}

    pattern = fields.String(required=True)


class NewServiceKey(Input):
    example: ClassVar[dict[str, Any]] = {"name": "shop", "scope": "admin"}

    name = fields.String(required=True)
    scope = fields.String(load_default="admin", validate=OneOf(SCOPES))


class NewRole(Input):
    example: ClassVar[dict[str, Any]] = {"role": "doctor"}

    role = Line(required=True)


class MaskedPhone(fields.String):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> str:
        return mask(value)


class ListedUser(User):
    phone = MaskedPhone()
    is_admin = fields.Boolean(data_key="admin")
    banned = fields.Boolean()
    roles = fields.List(fields.String(), metadata={"description": "In a list, only if any"})

    @pre_dump
    def _from_the_account(self, account: Account, **_: Any) -> dict[str, Any]:
        return account._asdict() | {"roles": sorted(account.roles) or None}


class FullPhone(ResponseSchema):
    phone = fields.String()


class AuditEntry(Entry):
    address = fields.String(data_key="ip", metadata={"description": "The actor's"})
    ended_address = fields.String(data_key="endedIp")
    actor = fields.String()
    user_id = fields.Integer(data_key="userId")


class ServiceKey(ResponseSchema):
    name = fields.String()
    scope = fields.String()
    created_at = Time(data_key="createdAt")
    made_by = fields.String(data_key="madeBy", metadata={"description": "Such as `admin:7`"})


class Stats(ResponseSchema):
    online_users = fields.Integer(data_key="onlineUsers")
    logins_today = fields.Integer(data_key="loginsToday")
    messages_today = fields.Integer(data_key="messagesToday")


class Obstacle(ResponseSchema):
    name = fields.String()
    retry_after = fields.Integer(data_key="retryAfter")


class LastRefusal(ResponseSchema):
    cause = fields.String()
    at = fields.Function(lambda each: iso_time(each.at_ms // 1000), metadata={"type": "string"})


class Findings(ResponseSchema):
    last_refusal = fields.Nested(LastRefusal, data_key="lastRefusal")
    messages = fields.List(fields.Nested(Message))
    limits = fields.List(fields.Nested(Obstacle))


class ShownMessage(Message):
    cause = fields.String()

    @pre_dump
    def _from_the_record(self, delivery: Delivery, **_: Any) -> dict[str, Any]:
        return {**super()._from_the_record(delivery), "cause": cause_of(delivery)}


class ShownFindings(Findings):
    """For the pages, which say in words why a message failed."""

    messages = fields.List(fields.Nested(ShownMessage))


class Block(ResponseSchema):
    pattern = fields.String()
    created_at = Time(data_key="createdAt")


class CodeCounts(ResponseSchema):
    day = fields.Date()
    provider = fields.String()
    sent = fields.Integer()
    refused = fields.Integer()
    delivered = fields.Integer()
    undelivered = fields.Integer()
    used = fields.Integer()


LISTED_USER = ListedUser()
LISTED_USERS = ListedUser(many=True)
AUDIT_ENTRIES = AuditEntry(many=True)
SERVICE_KEYS = ServiceKey(many=True)
FINDINGS = Findings()
SHOWN_FINDINGS = ShownFindings()
BLOCKS = Block(many=True)
CODE_COUNTS = CodeCounts(many=True)
