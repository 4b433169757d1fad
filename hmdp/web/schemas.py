"""Fields and base classes for schemas. `bad_<field>` in the texts explains a field's rule."""

import re
from datetime import UTC, datetime
from typing import Any, ClassVar

from marshmallow import EXCLUDE, Schema, ValidationError, fields, post_dump, post_load, pre_load
from marshmallow.validate import Range

from hmdp.core.errors import InvalidPhone, UnsupportedRegion
from hmdp.core.phone import check_region, clean_digits, normalise
from hmdp.core.services import current_services
from hmdp.core.user_text import has_controls, is_visible

LAST_PAGE = 1_000_000


class Digits(fields.String):
    """Text, or a JSON number."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        return super()._deserialize(str(value) if type(value) is int else value, *args, **kwargs)


class SixDigits(Digits):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        typed = super()._deserialize(value, *args, **kwargs)
        # A JSON number has lost its leading zeros.
        code = typed.zfill(6) if type(value) is int else clean_digits(typed[:64]).replace("-", "")
        if len(typed) > 64 or not re.fullmatch("[0-9]{6}", code) or typed.startswith("-"):
            raise ValidationError("not six digits")
        return code


def is_a_yes(value: object) -> bool:
    """Return whether a form's value means true. Anything unknown means false."""
    return isinstance(value, str | int) and value in fields.Boolean.truthy


class Checkbox(fields.Boolean):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> bool:
        return is_a_yes(value)


class Line(fields.String):
    """Text without control characters, trimmed."""

    def __init__(self, *, lines: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._allowed = "\n" if lines else ""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        text = super()._deserialize(value, *args, **kwargs).replace("\r\n", "\n").strip()
        if has_controls(text, self._allowed):
            raise ValidationError("control character")
        return text


def visible(text: str) -> None:
    if not is_visible(text):
        raise ValidationError("nothing to see")


class Input(Schema):
    """The base of request schemas. It normalises phones, and treats blank fields as absent."""

    example: ClassVar[dict[str, Any]] = {}  # for the OpenAPI document
    rules: ClassVar[dict[str, str]] = {}  # a field's error text, if not `bad_<field>`

    class Meta:
        unknown = EXCLUDE

    @pre_load
    def _drop_blanks(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {name: value for name, value in data.items() if value is not None and value != ""}

    @post_load
    def _normalise(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        services = current_services()
        regions = services.settings.regions
        region = data.pop("region", regions[0]).strip().upper()
        for name in {"phone", "new_phone"} & data.keys():
            try:
                check_region(region, regions)
                data[name] = normalise(data[name], (region, *regions))
            except InvalidPhone as refusal:
                refusal.field = self.fields[name].data_key or name
                if isinstance(refusal, UnsupportedRegion) and refusal.cure:
                    services.warn_once(f"A phone was refused for its region. {refusal.cure}")
                raise
        self.finish(data)
        return data

    def finish(self, data: dict[str, Any]) -> None:
        """Change the validated data before the view gets it. A subclass may override this."""


class Phone(Input):
    example: ClassVar[dict[str, Any]] = {"phone": "13800138000"}

    phone = Digits(required=True)
    region = fields.String(metadata={"description": "Assumed when the phone has no `+`"})


class Paging(Input):
    page = fields.Integer(load_default=1, validate=Range(1, LAST_PAGE))


def iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Time(fields.DateTime):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> str | None:
        return iso_time(value) if value else None


class ResponseSchema(Schema):
    """The base of response schemas, which also describe answers in the OpenAPI document."""

    @post_dump
    def _leave_nulls_out(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {name: value for name, value in data.items() if value is not None}
