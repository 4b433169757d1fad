"""The two hooks: one renews on every path, and the other enforces login."""

import runpy

import pytest

from tests.servers import PROJECT
from tests.support import HTML, ttl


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
    site.stop_background_work()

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
    "target",
    ["//evil.test", "https://evil.test", "/\\evil.test", "/\t/evil.test", "javascript:1", "/a\nb"],
)
def test_next_is_local_only(site, target):
    query = {"next": target}
    assert 'data-next="/me"' in site.get("/login", query_string=query).text
    assert site.get("/login", site.login(), query_string=query).headers["Location"] == "/me"
