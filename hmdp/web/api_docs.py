"""The OpenAPI document, made from the routes, and a page for it that works offline."""

import re
from collections.abc import Iterator
from importlib.resources import files
from inspect import getdoc
from typing import Any

import phonenumbers
from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from flask import Response, current_app, jsonify, render_template, request
from marshmallow import Schema
from werkzeug.routing import Rule

from hmdp.core.errors import EndReason, NotLoggedIn, Refusal
from hmdp.core.services import current_services
from hmdp.protocol.urls import STATUS_PATH, VERIFY_PATH
from hmdp.web.access import is_public, public
from hmdp.web.assets import send_asset
from hmdp.web.blueprints import OurBlueprint

blueprint = OurBlueprint("hmdp_docs", __name__)
_WITHOUT_FLASK = {
    VERIFY_PATH: ("verifyToken", "Check a token for a proxy or another service. Takes any method."),
    STATUS_PATH: ("checkSession", "Check a token without renewing it, or counting as activity."),
}
_PARAMETER = re.compile(r"<(id:)?(\w+)>")
_REFUSAL = {
    "errorMsg": {"type": "string"},
    "errorCode": {"$ref": "#/components/schemas/ErrorCode"},
    "retryAfter": {"type": "integer"},
    "attemptsLeft": {"type": "integer"},
    "reason": {"type": "string", "description": "The finer cause of a 401, such as `idle`"},
    "ticket": {"type": "string", "description": "For `/user/login/second`"},
    "methods": {"type": "array", "items": {"type": "string"}, "description": "What it takes"},
}
_FILE = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
_UPLOAD = {"content": {"multipart/form-data": {"schema": _FILE}}}
_INTRODUCTION = (
    "Under `/user/`, a refusal has HTTP status 200 unless `STRICT_STATUS` is on, "
    "except for 401, 404, 405, 413, 500 and 503. Read `success`. "
    "In the examples, replace each code with the one that was sent."
)


@blueprint.get("/openapi.json")
@public
def openapi() -> Response:
    places = {name: getattr(each, "docs_order", 0) for name, each in current_app.blueprints.items()}
    listed = sorted(filter(places.get, places), key=places.__getitem__)
    sections = {name: name.removeprefix("hmdp_") for name in listed}
    spec = APISpec(
        "hmdp",
        "1",
        "3.0.3",
        [MarshmallowPlugin(schema_name_resolver=lambda schema: None)],  # type: ignore[arg-type,return-value]
        info={"description": _INTRODUCTION},
        tags=[{"name": each} for each in sections.values()],
        servers=[{"url": request.script_root or "/"}],
    )
    spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
    codes = {*_codes_of(Refusal), *(NotLoggedIn(reason).code for reason in EndReason)}
    spec.components.schema("ErrorCode", {"type": "string", "enum": sorted(codes)})
    required = ["success", "errorMsg", "errorCode"]
    refusal = {"success": {"type": "boolean", "enum": [False]}, **_REFUSAL}
    spec.components.schema(
        "Refusal", {"type": "object", "required": required, "properties": refusal}
    )
    for rule in current_app.url_map.iter_rules():
        if section := sections.get(rule.endpoint.rpartition(".")[0]):
            methods = (rule.methods or set()) - {"HEAD", "OPTIONS"}
            operations = {method.lower(): _operation(rule, section) for method in methods}
            spec.path(_PARAMETER.sub(r"{\2}", rule.rule), operations=operations)
    verifying = {
        "tags": ["login"],
        "security": [{"token": []}],
        "responses": {"200": {"description": "With the X-User- headers"}, **_refusals()},
    }
    for path, (name, summary) in _WITHOUT_FLASK.items():
        operations = {"get": verifying | {"operationId": name, "summary": summary}}
        spec.path(current_services().settings.url_prefix + path, operations=operations)
    return jsonify(spec.to_dict())


@blueprint.get("/docs")
@public
def page() -> str:
    return render_template("hmdp/docs.html")


@blueprint.get('/docs/<any("swagger-ui.css", "swagger-ui-bundle.js"):name>')
@public
def asset(name: str) -> Response:
    return send_asset(str(files("flask_swagger_ui") / "dist"), name)


def _codes_of(kind: type[Refusal]) -> Iterator[str]:
    """Yield the `errorCode` of each of our subclasses, the add-ons' too."""
    for each in kind.__subclasses__():
        if "code" in vars(each) and each.__module__.startswith("hmdp."):
            yield each.code
        yield from _codes_of(each)


def _operation(rule: Rule, section: str) -> dict[str, Any]:
    view = current_app.view_functions[rule.endpoint]
    envelope: dict[str, Any] = {"success": {"type": "boolean"}}
    envelope |= getattr(view, "answer_schemas", {})
    settings = current_services().settings
    if rule.rule.startswith(f"{settings.url_prefix}/user/") and not settings.strict_status:
        envelope = _REFUSAL | envelope  # which then has the status 200 too
    success = _json({"type": "object", "properties": envelope})
    if section == "monitoring":
        success = {"content": {"text/plain": {}}}
    parameters: list[dict[str, Any]] = [
        {"in": "path", "name": name, "schema": {"type": "integer" if is_id else "string"}}
        for is_id, name in _PARAMETER.findall(rule.rule)
    ]
    # Only GET gets an example id, or "Try it out" could ban user 1.
    if "GET" in (rule.methods or ()) and "<id:" in rule.rule:
        parameters = [parameter | {"example": 1} for parameter in parameters]
    body, query = getattr(view, "body_schema", None), getattr(view, "query_schema", None)
    if query and not body:  # with both shown, users would send the phone twice
        parameters.append({"in": "query", "schema": type(query)(partial=True)})
    is_open = is_public(view) and not hasattr(view, "takes_service_keys")
    return {
        "tags": [section],
        "operationId": vars(view)["operation_id"],
        "summary": getdoc(view),
        "parameters": parameters,
        "security": [] if is_open else [{"token": []}],
        "responses": {"200": {"description": "The answer", **success}, **_refusals()},
        **({"requestBody": _request_body(body)} if body else {}),
        **({"requestBody": _UPLOAD} if hasattr(view, "takes_a_file") else {}),
    }


def _request_body(schema: Schema) -> dict[str, Any]:
    """Describe a body, with an example that this site accepts, given a right code."""
    settings, example = current_services().settings, dict(getattr(schema, "example", {}))
    phones = zip(("phone", "newPhone"), example_phones(settings.regions[0]), strict=True)
    example |= {name: phone for name, phone in phones if name in example}
    if settings.needs_consent and "phone" in example and "agree" in schema.fields:
        example["agree"] = True
    return {"content": {"application/json": {"schema": schema, "example": example}}}


def _refusals() -> dict[str, Any]:
    return {"default": {"description": "A refusal", **_json("Refusal")}}


def _json(schema: Any) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def example_phones(region: str) -> tuple[str, str]:
    number = phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
    if region == "CN" or number is None:
        return "13800138000", "13900139000"
    phone = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return phone, f"{phone[:-1]}{(int(phone[-1]) + 1) % 10}"
