"""Read a request through a schema, and record the schemas for the OpenAPI document."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, cast

import orjson
from flask import request
from marshmallow import Schema, ValidationError

from hmdp.core.errors import InvalidPhone, InvalidRequest, TooLarge, UnsupportedRegion
from hmdp.web.access import View

LARGEST_BODY = 16 * 1024
_PHONES = ("phone", "newPhone")
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


def takes(schema: Schema, *, body: bool = True, query: bool = False) -> Callable[[View], View]:
    """Pass the validated fields to the view as keyword arguments."""
    phones = {field.data_key or name for name, field in schema.fields.items()} & set(_PHONES)

    def decorate(view: View) -> View:
        @wraps(view)
        def validated(**path_values: Any) -> Any:
            given = dict(_body()) if body else {}
            if query:
                given |= {k: v for k, v in request.args.items() if given.get(k) in (None, "")}
            fields = _load(schema, given)
            for name in phones & given.keys():
                _refuse_a_second_phone(schema, given, fields, name)
                _refuse_a_lost_plus(schema, given, fields, name)
            return view(**path_values, **fields)

        validated.__dict__.update(body_schema=body and schema, query_schema=query and schema)
        return cast(View, validated)

    return decorate


def gives(data: Schema | dict[str, Any] | None = None, **beside: Any) -> Callable[[View], View]:
    """Document the answer's `data`, and any fields beside it. This costs a request nothing."""

    def decorate(view: View) -> View:
        view.__dict__["answer_schemas"] = beside | ({"data": data} if data else {})
        return view

    return decorate


def takes_a_file(view: View) -> View:
    """Document that the body is a multipart form with `file`, which the view reads itself."""
    view.__dict__["takes_a_file"] = True
    return view


def raw_body(largest: int) -> bytes:
    # One byte more, because Werkzeug cuts a chunked body off at the limit without an error.
    request.max_content_length = largest + 1
    raw = request.get_data()
    if len(raw) > largest:
        raise TooLarge
    return raw


def _body() -> Mapping[str, Any]:
    if request.content_length == 0:  # as in the tutorial's send, whose phone is in the query
        return {}
    raw = raw_body(LARGEST_BODY)
    # `curl -d` labels JSON as a form.
    if not raw.startswith(b"{") and request.mimetype in _FORMS:
        return request.form.to_dict()
    try:
        parsed = orjson.loads(raw or b"{}")
    except orjson.JSONDecodeError:
        raise InvalidRequest("bad_json") from None
    if not isinstance(parsed, dict):
        raise InvalidRequest("bad_json")
    return parsed


def _refuse_a_second_phone(schema: Schema, given: dict[str, Any], fields: Any, name: str) -> None:
    """Refuse two different phones, in the query and the body or twice in either."""
    in_the_form = request.form.getlist(name) if request.mimetype in _FORMS else ()
    for other in {*request.args.getlist(name), *in_the_form} - {""}:
        if other != given[name] and _load(schema, given | {name: other}) != fields:
            raise InvalidRequest("two_phones", field=name)


def _refuse_a_lost_plus(schema: Schema, given: dict[str, Any], fields: Any, name: str) -> None:
    """Refuse `phone=+13125550123`, whose "+" decodes as a space and leaves a Chinese number."""
    typed, bare_plus = str(given[name]), f"{name}=+".encode()
    if not typed.startswith(" ") or bare_plus not in request.query_string + request.get_data():
        return
    try:
        if _load(schema, given | {name: f"+{typed}"}) == fields:
            return
    except UnsupportedRegion:
        pass
    except InvalidPhone:
        return  # it is invalid with a "+" too, so the space was real
    raise InvalidPhone("plus_or_space", field=name)


def _load(schema: Schema, given: Mapping[str, Any]) -> Any:
    try:
        return schema.load(given)
    except ValidationError as error:
        field = next(iter(error.messages_dict))
        if field in _PHONES:
            raise InvalidPhone(
                advice=None if given.get(field) else "no_phone", field=field
            ) from None
        rule = getattr(schema, "rules", {}).get(field, f"bad_{field}")
        raise InvalidRequest(rule, field=field) from None
