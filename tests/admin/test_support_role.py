"""The role `support`, and a key with that scope."""

import re

import pytest

from hmdp import role_required
from tests.factors import Passkey, open_link
from tests.support import API, HTML, OTHER_PHONE, PHONE, outcome, ttl, wrong

ROUTES = {
    f"GET {API}/users",
    f"GET {API}/users/1",
    f"GET {API}/audit",
    f"POST {API}/phones/lookup",
    f"POST {API}/phones/unlock",
    f"POST {API}/users/1/unlock",
}
PAGES = {f"GET /admin{path}" for path in ("", "/users", "/users/1", "/audit", "/sms")}


def receptionist(site, **options):
    site.login(OTHER_PHONE)
    assert site.command("users", "grant", OTHER_PHONE, "support").exit_code == 0
    return site.login(OTHER_PHONE, **options)


@pytest.mark.parametrize("kind", ["session", "key"])
def test_it_opens_these_routes_and_no_others(make, kind):
    site = make(PUBLIC_URL="http://localhost")
    site.login()
    by_key = site.service_key("desk", "--scope", "support")
    credential, statuses = receptionist(site) if kind == "session" else by_key, {}
    for rule in site.app.url_map.iter_rules():
        if rule.rule.startswith(("/admin", "/metrics")):
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                path = re.sub("<.*?>", "1", rule.rule)
                answer = site.call(method, path, credential, {"phone": PHONE})
                statuses[f"{method} {path}"] = answer.status_code
    allowed = ROUTES | (PAGES if kind == "session" else set())
    assert len(statuses) > 35
    assert statuses == {route: 200 if route in allowed else 403 for route in statuses}


def test_its_pages_show_only_what_it_may_use(site):
    site.login(), site.service_key("secret-key"), site.command("blocks", "add", "+86170")
    desk = receptionist(site)
    for path in (each.removeprefix("GET ") for each in PAGES):
        page = site.get(path, desk, headers=HTML).text
        assert set(re.findall('data-url="(.*?)"', page)) == {"/user/logout"}
        assert all(site.get(link, desk).status_code == 200 for link in links_in(page))
        assert not re.search(r"secret-key|\+86170|id=.(figures|devices|help).", page)
    assert {entry["userId"] for entry in site.data(f"{API}/audit", desk)} == {1, 2}


def links_in(page):
    return set(re.findall('href="(/admin[^"]*)"', page))


def test_it_lifts_a_phones_limits_but_not_those_on_app_codes(make, clock):
    site = make(LIMIT_GUESS_PHONE="1/hour")
    site.with_password()
    desk = receptionist(site)
    site.try_login(code=wrong(site.code())), site.try_login(password="wrong")
    site.redis.lpush("login:limit:factor:1", *[10**13] * 20)
    site.redis.expire("login:limit:factor:1", 3600)
    assert "password_phone" in [each["name"] for each in site.look_up()["limits"]]
    assert outcome(site.post(f"{API}/phones/unlock", desk, {"phone": PHONE})) == "ok"
    assert [each["name"] for each in site.look_up()["limits"]] == ["factor"]
    [entry] = site.data(f"{API}/audit?actor={OTHER_PHONE}&action=unlock_phone", desk)
    assert (entry["actor"], entry["userId"]) == ("support:2", 1)


def test_its_searches_by_digits_are_audited_and_limited_on_the_pages_too(make):
    site = make(LIMIT_KEY_SEARCH="4/hour")
    site.login()
    desk, admin = receptionist(site), site.admin()
    searches = [f"{API}/users?q=8000", "/admin?q=1385**8000", f"/admin/audit?user={PHONE}"]
    for path in [*searches, f"/admin/users/1?actor={PHONE}", "/admin?q=user"]:
        assert site.get(path, desk).status_code == site.get(path, admin).status_code == 200
    assert site.get(searches[1], desk).status_code == 429
    entries = site.data(f"{API}/audit?action=search_digits", admin)
    assert [(e["actor"], e["detail"]) for e in reversed(entries)] == [
        ("support:2", shown) for shown in ("8000", "138#**8000", "138####8000", "138####8000")
    ]


def test_it_needs_a_new_login_and_gets_the_admins_timeout(make):
    site = make(ADMIN_TTL=600, TTL_JITTER=0)
    site.app.get("/desk")(role_required("support")(lambda: "in"))
    earlier, desk = site.login(OTHER_PHONE), receptionist(site, remember=True)
    assert [site.get("/desk", each).status_code for each in (earlier, desk)] == [403, 200]
    assert [site.data("/user/me", t).get("roles") for t in (earlier, desk)] == [None, ["support"]]
    assert (ttl(site, desk) <= 600, "/admin" in links_in(site.get("/me", desk).text)) == (True,) * 2
    for verb in ("revoke", "grant"):
        site.command("users", verb, OTHER_PHONE, "support")
        assert site.get("/desk", desk).status_code == 401


def test_admin_second_factor_applies(make):
    site = make(ADMIN_SECOND_FACTOR=True)
    desk = receptionist(site)
    assert site.get(f"{API}/users", desk).status_code == 403
    assert "roles" not in site.data("/user/me", desk)
    assert "hmdp users enrol-link" in site.get("/me", desk).text
    open_link(site, desk, OTHER_PHONE)
    Passkey(site).add(desk, OTHER_PHONE)
    assert site.get(f"{API}/users", desk).status_code == 200
    assert site.data("/user/me", desk)["roles"] == ["support"]


def test_a_test_phone_never_has_it(make):
    desk = receptionist(make())
    site = make(TEST_PHONES=f"{OTHER_PHONE}:246810:2999-01-01,{PHONE}:246810:2999-01-01")
    site.send(PHONE), site.send(OTHER_PHONE)
    site.try_login(PHONE, code="246810")
    desk = site.try_login(OTHER_PHONE, code="246810").json["data"]
    assert site.get(f"{API}/users", desk).status_code == 403
    assert "roles" not in site.data("/user/me", desk)
    assert "TEST_PHONES" in site.command("users", "grant", PHONE, "support").stderr
    assert site.command("users", "grant", PHONE, "doctor").exit_code == 0


def test_a_key_neither_unbans_it_nor_strictly_bans_it(make):
    site = make(STRICT_SECURITY=True)
    receptionist(site)
    key = site.service_key()
    assert {outcome(site.post(f"{API}/users/1/{v}", key)) for v in ("ban", "unban")} == {
        "forbidden"
    }


def test_no_fresh_start_takes_its_number(make, clock):
    site = make(DORMANT_AFTER=600)
    receptionist(site)
    clock.shift(7200)
    ticket = site.try_login(OTHER_PHONE, code=site.code(OTHER_PHONE)).json["ticket"]
    assert outcome(site.post("/user/login/fresh", json={"ticket": ticket})) == "forbidden"
