"""What the server does for a page that stays open: /auth/status, `reason` and X-Hmdp-User."""

import pytest
from flask import render_template, request

from hmdp import public
from tests.support import API, FOREIGN, HTML, OTHER_PHONE, PHONE, jar, new_host, outcome, ttl


def why(site, token, path="/user/me"):
    response = site.get(path, token)
    assert response.status_code == 401
    return response.json["errorCode"], response.json.get("reason")


def test_the_status_renews_nothing_and_is_no_activity(on_each_store, clock):
    site = on_each_store()
    token, java, key = site.login(remember=True), site.java_session(1, ttl=90), site.service_key()
    seen = site.redis.hget(f"login:token:{token}", "ls")
    clock.shift(301)
    site.java_session(1, ttl=90)
    site.redis.expire(f"login:token:{token}", 90)
    for headers in (jar(token), jar("d" * 32, token)):
        response = site.get("/auth/status", headers=headers)
        assert (response.json["data"]["id"], response.headers["X-User-Id"]) == (1, "1")
        assert "Set-Cookie" not in response.headers
    assert outcome(site.get("/auth/status", java)) == "ok"
    assert max(ttl(site, token), ttl(site, java)) <= 90
    assert site.redis.hget(f"login:token:{token}", "ls") == seen
    assert site.data(f"{API}/stats", key)["onlineUsers"] == 0

    site.redis.delete("login:user:1")  # so that the ban misses it
    site.post(f"{API}/users/1/ban", key)
    assert why(site, token, "/auth/status") == ("banned", None)


def test_an_applications_own_status_route_wins(make, caplog):
    host = new_host()
    host.add_url_rule("/auth/status", "own", public(lambda: "its own"))
    host.add_url_rule("/<path:rest>", "single_page", public(lambda rest: "its own"))
    site = make(host=host)
    assert site.get("/auth/status").text == site.get("/admin/").text == "its own"
    assert "own /auth/status hides hmdp's" in caplog.text
    assert "/auth/status" not in site.get("/me", site.login()).text


def test_the_pages_live_with_what_an_application_does(make):
    site = make(host=new_host(SERVER_NAME="localhost"))
    site.app.before_request(lambda: request.values.get("language") and None)
    assert site.post("/user/code", data={"phone": PHONE, "hmdp_next": "/"}).status_code == 303
    assert site.get("/me?page=orders", site.login()).status_code == 200
    with site.app.app_context():  # as for an email
        assert "hmdp.css" in render_template("hmdp/base.html")


def test_a_timeout_is_told_from_a_logout_and_from_a_lost_session(make, clock):
    site = make(SESSION_TTL=100_000, SESSION_LIFETIME=250_000, TTL_JITTER=0)
    idle, active, left = site.login(), site.login(), site.login()
    site.post("/user/logout", left)
    for _ in range(2):
        clock.shift(90_000)
        assert site.state(active) == "ok"
    assert why(site, idle) == why(site, idle, "/auth/verify") == ("not_logged_in", "idle")
    assert why(site, left) == why(site, "d" * 32) == ("not_logged_in", None)
    clock.shift(70_001)
    assert why(site, active) == ("not_logged_in", "lifetime")
    assert why(site, idle) == ("not_logged_in", None)


def test_a_new_phone_and_a_deletion_keep_their_released_codes(on_each_database):
    site = on_each_database()
    here, there = site.login(), site.login()
    body = {"newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE), "code": site.code()}
    site.call("PUT", "/user/phone", here, body)
    assert why(site, there) == ("kicked", "phone_changed")
    there = site.login(OTHER_PHONE)
    site.call("DELETE", "/user/me", here, {"code": site.code(OTHER_PHONE)})
    assert why(site, here) == why(site, there) == ("not_logged_in", "deleted")


def test_a_request_from_another_users_page_does_nothing(make):
    site, done = make(STRICT_STATUS=True), []
    site.app.add_url_rule("/orders", "order", lambda: done.append(1) or "", methods=["POST"])
    token, stale = site.login(), {"X-Hmdp-User": "2"}
    for method, path in (("POST", "/orders"), ("POST", "/user/logout"), ("GET", "/auth/status")):
        response = site.call(method, path, token, headers=stale)
        assert (response.status_code, outcome(response)) == (409, "account_changed")
    form = {"hmdp_next": "/login", "hmdp_user": "2"}
    page = site.post("/user/logout", token, data=form, headers=HTML)
    assert (page.status_code, page.mimetype) == (409, "text/html")
    assert (done, site.state(token)) == ([], "ok")
    assert site.post("/orders", token, headers={"X-Hmdp-User": "1"}).status_code == 200
    assert site.post("/orders", headers=stale).status_code == 401


@pytest.mark.parametrize("target", ["//evil.test", "https://evil.test", "/\\evil.test"])
def test_the_plain_form_and_the_language_switch_lead_only_to_this_site(site, target):
    form = {"phone": PHONE, "code": site.code(), "cookie": "true", "hmdp_next": target}
    foreign = site.post("/user/login", data=form, headers=FOREIGN)
    assert (outcome(foreign), foreign.headers.get("Set-Cookie")) == ("forbidden", None)
    assert site.post("/user/login", data=form).location == "/me"
    assert site.get("/login/language/en", query_string={"next": target}).location == "/"
    assert site.get("/login/language/xx").status_code == 404
