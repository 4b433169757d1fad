"""The two hooks, timeouts, cookies, origins and proxies."""

import runpy

import pytest
from flask import abort, session
from werkzeug.datastructures import WWWAuthenticate

from hmdp import public
from tests.servers import PROJECT
from tests.support import PHONE, outcome, phones

HTML = {"Accept": "text/html,*/*;q=0.8"}
DAY = 86400


def ttl(site, token):
    return site.redis.ttl(f"login:token:{token}")


def test_a_new_route_is_protected_unless_marked(site, monkeypatch):
    monkeypatch.setenv("HMDP_ENV", "demo")
    site.app.register_blueprint(runpy.run_path(PROJECT / "examples/own_blueprint.py")["shop"])
    assert site.get("/shop/orders").status_code == 401
    page = site.get("/shop/orders?a=1&b=2", headers=HTML)
    assert page.headers["Location"] == "/login?next=/shop/orders?a%3D1%26b%3D2"
    assert site.get("/shop/hours", "f" * 32).json["loggedIn"] is False
    token = site.login()
    assert site.get("/shop/orders", token).json["owner"] == 1
    assert site.get("/shop/hours", token).json["loggedIn"] is True


def test_json_routes_never_redirect_and_pages_always_do(site):
    assert site.get("/user/me", headers=HTML).status_code == 401
    assert site.get("/me").headers["Location"] == "/login?next=/me"


def test_unknown_paths_and_methods(site):
    for token in (None, site.login()):
        for path in ("/nope", "/user/nope", "/user/" + "9" * 30, "/static/nope.js"):
            missing = site.get(path, token)
            assert (missing.status_code, outcome(missing)) == (404, "not_found")
        refused = site.get("/user/login", token)
        assert (refused.status_code, outcome(refused)) == (405, "invalid_request")
        assert "POST" in refused.headers["Allow"]


def test_a_crash_is_an_envelope(site):
    site.app.get("/boom")(lambda: 1 / 0)
    response = site.get("/boom", site.login())
    assert (response.status_code, outcome(response)) == (500, "internal_error")


@pytest.mark.parametrize("path", ["/user/me", "/", "/nope", "/static/hmdp.css", "/auth/verify"])
def test_every_path_renews(site, clock, path):
    token = site.login()
    clock.shift(1700)
    site.get(path, token).close()
    assert ttl(site, token) >= 1799


def test_a_check_costs_one_redis_call_and_no_query(make, mariadb):
    site = make("standalone")
    token = site.login()
    site.state(token)

    def cost(credential):
        site.redis.config_resetstat()
        before = mariadb.query("SHOW GLOBAL STATUS LIKE 'Com_select'")
        site.get("/user/me", credential)
        assert mariadb.query("SHOW GLOBAL STATUS LIKE 'Com_select'") == before
        return site.redis.info("commandstats").get("cmdstat_evalsha", {"calls": 0})["calls"]

    assert cost(token) == 1
    assert cost("f" * 32) == 2  # one for each key layout
    for malformed in (
        "null",
        token.upper().replace("0", "G") + "X",
        token[1:],
        "Basic " + token,
        "*",
    ):
        assert cost(malformed) == 0


@pytest.mark.parametrize(
    ("options", "idle"), [({}, 1800), ({"remember": True}, 7 * DAY), ({"client": "app"}, 3 * DAY)]
)
def test_idle_timeouts(make, clock, options, idle):
    site = make(TTL_JITTER=0, APP_TTL=3 * DAY)
    token = site.login(**options)
    for _ in range(2):
        clock.shift(idle - 1)
        assert site.state(token) == "ok"
    clock.shift(idle + 1)
    assert site.state(token) == "not_logged_in"


def test_jitter_spreads_ttls(site, clock):
    ttls = {ttl(site, site.login(phone)) for phone in phones(20)}
    assert len(ttls) > 5
    assert 1799 <= min(ttls) <= max(ttls) <= 1890


def test_renew_below_saves_writes(on_each_store):
    site = on_each_store(RENEW_BELOW=0.33, TTL_JITTER=0)
    token = site.login()
    for left, renewed in ((700, False), (500, True)):
        site.redis.expire(f"login:token:{token}", left)
        site.state(token)
        assert (ttl(site, token) > 1700) == renewed


def test_the_lifetime_holds_however_active_and_whoever_renews(on_each_store, clock):
    site = on_each_store(SESSION_LIFETIME=600)
    token = site.login()
    assert ttl(site, token) <= 600
    clock.shift(500)
    assert site.state(token) == "ok"
    assert ttl(site, token) <= 100
    site.redis.expire(f"login:token:{token}", 25 * DAY)  # as the Java backend does
    clock.shift(101)
    assert site.state(token) == "not_logged_in"
    assert not site.redis.exists(f"login:token:{token}")


def test_flasks_own_session_is_off(site):
    with site.app.test_request_context(), pytest.raises(RuntimeError):
        session["a"] = 1


@pytest.mark.parametrize(
    "target",
    ["//evil.test", "https://evil.test", "/\\evil.test", "/\t/evil.test", "javascript:1", "/a\nb"],
)
def test_next_is_local_only(site, target):
    query = {"next": target}
    assert 'data-next="/me"' in site.get("/login", query_string=query).text
    assert site.get("/login", site.login(), query_string=query).headers["Location"] == "/me"


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, "ok"),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://rewritten.test"}, "ok"),
        ({"Origin": "http://localhost"}, "ok"),
        ({"Origin": "https://login.test"}, "ok"),
        ({"Sec-Fetch-Site": "cross-site", "Origin": "https://shop.test"}, "ok"),
        ({"Sec-Fetch-Site": "same-site", "Origin": "https://blog.login.test"}, "forbidden"),
        ({"Sec-Fetch-Site": "cross-site"}, "forbidden"),
        ({"Origin": "http://login.test"}, "forbidden"),
        ({"Origin": "https://login.test.evil.test"}, "forbidden"),
        ({"Origin": "null"}, "forbidden"),
    ],
)
def test_the_origin_check(make, headers, expected):
    site = make(PUBLIC_URL="https://Login.test:443/", CORS_ORIGINS="https://shop.test")
    assert outcome(site.send(headers=headers)) == expected
    assert len(site.inbox.messages) == (expected == "ok")
    assert outcome(site.post("/user/logout", headers=headers | site.cookie())) == expected


def test_cors_allows_header_tokens_from_listed_origins_only(make):
    site = make(CORS_ORIGINS="https://shop.test")

    def preflight(origin):
        asked = {"Access-Control-Request-Method": "PATCH", "Origin": origin}
        asked["Access-Control-Request-Headers"] = "authorization"
        return site.call("OPTIONS", "/user/me", headers=asked)

    allowed = preflight("https://shop.test")
    assert allowed.status_code == 200
    assert allowed.headers["Access-Control-Allow-Headers"] == "authorization"
    assert "Access-Control-Allow-Credentials" not in allowed.headers
    for other in ("https://shopxtest", "https://shop.test.evil.test"):
        assert "Access-Control-Allow-Origin" not in preflight(other).headers
    refused = site.get("/user/me", headers={"Origin": "https://shop.test"})
    assert refused.headers["Access-Control-Allow-Origin"] == "https://shop.test"


@pytest.mark.parametrize(
    ("settings", "forwarded"),
    [
        ({"PUBLIC_URL": "https://login.test/account"}, {}),
        ({"TRUSTED_PROXIES": 1}, {"Prefix": "/account", "Proto": "https", "Host": "login.test"}),
    ],
)
def test_behind_an_https_proxy_with_a_prefix(make, settings, forwarded):
    site = make(**settings)
    headers = {f"X-Forwarded-{name}": value for name, value in forwarded.items()}
    headers |= {"Host": "backend:8000", "Origin": "https://login.test"}
    assert site.get("/me", headers=headers).headers["Location"] == "/account/login?next=/account/me"
    page = site.get("/login", headers=headers).text
    assert 'action="/account/user/login"' in page
    assert "backend" not in page
    response = site.try_login(PHONE, code=site.code(), cookie=True, headers=headers)
    assert "Secure" in response.headers["Set-Cookie"]


@pytest.mark.parametrize("origin", ["capacitor://localhost", "chrome-extension://abcdefgh"])
def test_an_apps_own_origin_can_be_listed(make, origin):
    site = make(CORS_ORIGINS=f"https://shop.test, {origin}")
    sent = site.send(headers={"Origin": origin, "Sec-Fetch-Site": "cross-site"})
    assert (outcome(sent), sent.headers["Access-Control-Allow-Origin"]) == ("ok", origin)
    assert outcome(site.send(headers={"Origin": "ionic://localhost"})) == "forbidden"


@pytest.mark.parametrize("path", ["/", "/me", "/nope", "/user/me", "/docs", "/static/hmdp.js"])
@pytest.mark.parametrize("header", ["Host", "X-Forwarded-Host"])
def test_a_bad_host_is_a_400(make, path, header):
    site = make(TRUSTED_PROXIES=1)
    for host in ("a..b", "a" * 64 + ".test", ".a"):
        name = f"HTTP_{header.upper().replace('-', '_')}"
        refused = site.get(path, headers=HTML, environ_overrides={name: host})
        assert (refused.status_code, outcome(refused)) == (400, "invalid_request")


def test_an_applications_own_challenges_are_kept(site):
    schemes = [WWWAuthenticate("basic", {"realm": "shop"}), WWWAuthenticate("negotiate", token="a")]
    site.app.get("/own")(public(lambda: abort(401, www_authenticate=schemes)))
    assert site.get("/own").headers.getlist("WWW-Authenticate") == list(map(str, schemes))


def test_every_401_says_how_to_authenticate(site):
    site.app.get("/own")(public(lambda: abort(401)))
    unknown_key = f"Bearer hmdp_{'0' * 48}"
    for path in ("/user/me", "/auth/verify", "/metrics", "/admin/api/stats", "/own"):
        for token in (None, "f" * 32, unknown_key):
            refused = site.get(path, token)
            assert refused.status_code == 401
            assert refused.headers.getlist("WWW-Authenticate") == ['Bearer realm="hmdp"']
