"""Run by test_removal.py in a copy that lacks add-ons: use the site, and print what happened."""

import json
import sys

import hmdp
from hmdp import users
from hmdp.core.settings import SettingsError
from tests.support import HTML, PHONE, Inbox, Site, as_under, outcome


def ways_in(site, phone, password):
    seen = {
        "code": outcome(site.try_login(phone, code=site.code(phone))),
        "password": outcome(site.try_login(phone, password=password)),
        "log_in": "ok",
    }
    with site.app.test_request_context():
        try:
            hmdp.log_in(users.find(phone).id, "own")
        except hmdp.Refusal as refusal:
            seen["log_in"] = refusal.code
    return seen


def failed_requests(site, password):
    """Visit every page and JSON route that takes no argument, and go through a user's life."""
    admin, user = site.admin(), site.with_password()
    rules = site.app.url_map.iter_rules()
    paths = [rule.rule for rule in rules if "GET" in rule.methods and not rule.arguments]
    assert {"/me", "/admin/keys", "/openapi.json"} < set(paths)
    answers = [site.get(path, admin, headers=HTML) for path in (*paths, "/admin/users/1")]
    failed = [each.request.path for each in answers if each.status_code >= 500]
    answers = [
        site.get("/login"),
        site.post("/user/logout", site.login(password=password)),
        site.post("/admin/api/phones/unlock", admin, {"phone": PHONE}),
        site.get("/user/export", user),
        site.call("DELETE", "/user/me", user, {"password": password}),
    ]
    return failed + [each.request.path for each in answers if each.status_code != 200]


def stops(config):
    try:
        hmdp.create_app(config)
    except SettingsError as error:
        return error.message
    return None


def main(config, guards, protected, password):
    off = {"ADMIN_SECOND_FACTOR": False, "CHALLENGE": " Off", "DORMANT_AFTER": 0}
    more = {"HMDP_WECHAT_APP_ID": "wx", "HMDP_WECHAT_APP_SECRET": "s", "STRICT_STATUS": True}
    site = Site(config | off | more | {"PUBLIC_URL": "http://localhost"}, Inbox())
    return {
        "failed": failed_requests(site, password),
        "logins": [ways_in(site, phone, password) for phone in protected],
        "stopped": [*filter(None, (stops({n: v}) for n, v in guards.items()))],
        "doctor": site.command("doctor").output,
        "commands": list(site.app.cli.commands),
        "resets": [site.command("users", "reset-factors", phone).output for phone in protected],
    }


if __name__ == "__main__":
    with as_under("run"):
        print(json.dumps(main(*json.loads(sys.argv[1]))))
