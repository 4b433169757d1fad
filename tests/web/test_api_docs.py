"""The OpenAPI document. tests/pages has its page."""

import json
import re

import pytest

from tests.oidc import OIDC
from tests.servers import PROJECT
from tests.support import outcome


def test_openapi_describes_every_json_route(site):
    paths = site.get("/openapi.json").json["paths"]
    for rule in site.app.url_map.iter_rules():
        if rule.rule.startswith(("/user/", "/admin/api/")) and "/picture/" not in rule.rule:
            path = rule.rule.replace("<id:", "{").replace("<", "{").replace(">", "}")
            assert {m.lower() for m in rule.methods - {"HEAD", "OPTIONS"}} <= paths[path].keys()
    body = paths["/user/login"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert {"phone", "code", "password"} <= body["properties"].keys()
    assert paths["/user/login"]["post"]["security"] == []
    assert paths["/admin/api/stats"]["get"]["security"] == [{"token": []}]


def test_generated_clients_get_names_for_operations_and_errors(with_wechat, wechat):
    spec = with_wechat(**OIDC, **wechat.web_settings).get("/openapi.json").json
    operations = [each for methods in spec["paths"].values() for each in methods.values()]
    names = [each["operationId"] for each in operations]
    assert all(re.fullmatch("[a-z]+([A-Z][a-z]+)+", name) for name in names)
    assert len(set(names)) == len(names) > 70
    assert spec["paths"]["/user/code"]["post"]["operationId"] == "sendCode"

    manual = (PROJECT / "docs/api.md").read_text("utf-8").partition("| `errorCode` |")[2]
    cells = re.findall(r"^\| (`.*?) \|", manual.partition("\n\n")[0], re.M)
    listed = set(re.findall(r"`(\w+)`", " ".join(cells)))
    assert set(spec["components"]["schemas"]["ErrorCode"]["enum"]) == listed
    assert '"delivery"' in json.dumps(spec["paths"]["/user/code"]["post"]["responses"]["200"])
    softened = spec["paths"]["/user/login"]["post"]["responses"]["200"]["content"]
    assert "ErrorCode" in softened["application/json"]["schema"]["properties"]["errorCode"]["$ref"]


def examples(site):
    for path, operations in site.get("/openapi.json").json["paths"].items():
        for method, operation in operations.items():
            if (body := operation.get("requestBody")) and path != "/user/picture":
                assert {each["in"] for each in operation["parameters"]} <= {"path"}
                yield method.upper(), path, body["content"]["application/json"]["example"]


def needs_more_than_a_code(path):
    """Such as a ticket, an authenticator, or another user's id."""
    return bool(re.search("{|login/|totp|passkeys$|recovery-codes", path))


@pytest.mark.parametrize("regions", ["CN", "US,CN", "AR"])
def test_every_example_works_with_the_codes_that_were_sent(make, regions):
    site = make(REGIONS=regions)
    bodies = {
        (method, path): body
        for method, path, body in examples(site)
        if not needs_more_than_a_code(path)
    }
    phone = bodies["POST", "/user/code"]["phone"]
    site.login(phone)
    site.command("users", "promote", phone)
    token = site.login(phone)

    last = [("DELETE", "/admin/api/blocks"), ("PUT", "/user/phone"), ("DELETE", "/user/me")]
    for method, path in [*(route for route in bodies if route not in last), *last]:
        body = bodies[method, path]
        for field, recipient in (("code", phone), ("newCode", body.get("newPhone"))):
            if field in body:
                assert re.fullmatch("[0-9]{6}", body[field])
                body[field] = site.code(recipient)
        assert outcome(site.call(method, path, token, body)) == "ok", path
        phone = body.get("newPhone", phone)
    assert len(bodies) == 14


def test_the_other_examples_are_well_formed(site):
    site.login()
    admin = site.admin()
    outcomes = {}
    for method, path, body in examples(site):
        if needs_more_than_a_code(path):
            answer = site.call(method, path.format(user_id=1, passkey_id="0"), admin, body)
            outcomes[f"{method} {path}"] = outcome(answer), answer.headers.get("X-Error-Field")
    # A malformed body would be an `invalid_request` that names a field.
    assert outcomes == {
        "DELETE /admin/api/users/{user_id}/factors": ("ok", None),
        "PUT /admin/api/users/{user_id}/phone": ("ok", None),
        "POST /admin/api/users/{user_id}/roles": ("ok", None),
        "POST /user/login/fresh": ("wrong_code", "ticket"),
        "POST /user/login/passkey": ("wrong_code", "passkey"),
        "POST /user/login/passkey/options": ("ok", None),
        "POST /user/login/second": ("wrong_code", "ticket"),
        "POST /user/passkeys": ("wrong_code", "passkey"),
        "DELETE /user/passkeys/{passkey_id}": ("not_found", None),
        "PATCH /user/passkeys/{passkey_id}": ("not_found", None),
        "POST /user/recovery-codes": ("invalid_request", None),
        "POST /user/recovery-codes/saved": ("wrong_code", "recoveryCode"),
        "DELETE /user/totp": ("invalid_request", None),
        "POST /user/totp": ("wrong_code", "code"),
        "PUT /user/totp": ("invalid_request", None),
    }


def test_every_example_id_works(site):
    admin, paths = site.admin(), site.get("/openapi.json").json["paths"]
    readable = [path for path in paths if "{user_id" in path and "get" in paths[path]]
    assert len(readable) == 5
    phones_key = site.service_key("shipping", "--scope", "phones")
    for path in readable:
        examples = {each["name"]: each["example"] for each in paths[path]["get"]["parameters"]}
        credential = phones_key if path.endswith("/phone") else admin
        assert outcome(site.get(path.format(**examples), credential)) == "ok"
