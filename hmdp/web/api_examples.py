"""The OpenAPI document's example bodies. Each is accepted as it stands, given a right code."""

from typing import Any

import phonenumbers
from marshmallow import Schema

from hmdp.admin.schemas import BlockPattern, NewServiceKey, PhoneForUser
from hmdp.core.settings import Settings
from hmdp.login.web.schemas import CodeForm, LoginForm, ProvenChange
from hmdp.me.schemas import NewPassword, NewPhone, ProfileEdit
from hmdp.web.schemas import Phone


def example_for(schema: Schema, settings: Settings) -> dict[str, Any]:
    phone, other_phone = example_phones(settings.regions[0])
    consent = {"agree": True} if settings.needs_consent else {}
    examples: dict[type[Schema], dict[str, Any]] = {
        CodeForm: {"phone": phone, **consent},
        LoginForm: {"phone": phone, "code": "123456", **consent},
        ProvenChange: {"code": "123456"},
        NewPassword: {"password": "choose your own", "code": "123456"},
        NewPhone: {"newPhone": other_phone, "newCode": "654321", "code": "123456"},
        ProfileEdit: {
            "nickName": "小鱼同学",
            "icon": "",
            "city": "杭州",
            "introduce": "Hello",
            "gender": True,
            "birthday": "1990-01-31",
        },
        PhoneForUser: {"newPhone": other_phone},
        Phone: {"phone": phone},
        BlockPattern: {"pattern": "203.0.113.0/24"},
        NewServiceKey: {"name": "shop", "scope": "admin"},
    }
    return examples.get(type(schema)) or dict(getattr(schema, "example", {}))


def example_phones(region: str) -> tuple[str, str]:
    number = phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
    if region == "CN" or number is None:
        return "13800138000", "13900139000"
    phone = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return phone, f"{phone[:-1]}{(int(phone[-1]) + 1) % 10}"
