"""The session cookie: setting it, sliding it, and browsers that hold several."""

import pytest
from flask import Response

from tests.support import OTHER_PHONE, REMEMBERED, jar, outcome

DAY = 86400
DEAD = "d" * 32


def test_the_cookie(site):
    response = site.try_login(code=site.code(), cookie=True)
    assert response.json == {"success": True}
    first, *attributes = response.headers["Set-Cookie"].split("; ")
    assert set(attributes) == {"HttpOnly", "Path=/", "SameSite=Lax"}
    behind_basic_auth = {"Cookie": f"a=b; {first}", "Authorization": "Basic dTpw"}
    assert outcome(site.get("/user/me", headers=behind_basic_auth)) == "ok"

    second = site.cookie(headers={"Cookie": first})
    assert second["Cookie"] != first
    assert site.get("/user/me", headers={"Cookie": first}).status_code == 401
    assert "Max-Age=0" in site.post("/user/logout", headers=second).headers["Set-Cookie"]
    assert "Set-Cookie" not in site.try_login(code=site.code()).headers


def test_a_remembered_cookie_slides_but_never_on_a_cacheable_answer(make, clock):
    site = make(TTL_JITTER=0)
    cookie = site.cookie(remember=True)
    clock.shift(6 * DAY)
    for path in ("/me", "/user/me", "/", "/auth/verify"):
        headers = site.get(path, headers=cookie).headers
        assert headers["Cache-Control"] == "no-store"
        assert REMEMBERED in headers["Set-Cookie"]
    with site.get("/static/hmdp.css", headers=cookie) as static:
        assert "Set-Cookie" not in static.headers


@pytest.mark.parametrize(
    ("caching", "slides"),
    [
        ("private, max-age=60", True),
        ("no-store", True),
        ("public, max-age=60", False),
        ("no-cache", False),
    ],
)
def test_an_applications_own_caching_decides(site, caching, slides):
    site.app.get("/own")(lambda: Response(headers={"Cache-Control": caching}))
    assert ("Set-Cookie" in site.get("/own", headers=site.cookie(remember=True)).headers) == slides


def test_an_error_sets_no_cookie(site):
    cookie = site.cookie(remember=True)
    for path in ("/favicon.ico", "/static/nope.js", "/user/login", "/admin"):
        for accept in ("*/*", "text/html"):
            response = site.get(path, headers=cookie | {"Accept": accept})
            assert response.status_code in (403, 404, 405)
            assert "Set-Cookie" not in response.headers


@pytest.mark.parametrize("path", ["/user/me", "/auth/verify"])
def test_the_live_cookie_counts_among_dead_ones(site, path):
    live = site.login(remember=True)
    for tokens in ((DEAD, live), (live, DEAD), (DEAD, "junk", live, live), (*"0123", live)):
        response = site.get(
            path, headers=jar(*(each * 32 if len(each) == 1 else each for each in tokens))
        )
        assert response.json["data"]["id"] == 1
        assert response.headers["Set-Cookie"].startswith(f"hmdp_session={live};")
    assert site.get("/login", headers=jar(DEAD, live)).headers["Location"] == "/me"

    site.call("DELETE", "/user/sessions", site.login())
    for tokens in ((DEAD, live), (live, DEAD)):
        assert outcome(site.get(path, headers=jar(*tokens))) == "kicked"


def test_two_users_cookies_count_as_neither_until_a_login_ends_both(site):
    both = jar(site.login(), site.login(OTHER_PHONE))
    for path in ("/user/me", "/auth/verify"):
        refused = site.get(path, headers=both)
        assert (refused.status_code, outcome(refused)) == (401, "not_logged_in")
    page = site.get("/login", headers=both | {"Accept-Language": "en"})
    assert "two accounts" in page.text
    assert "Set-Cookie" not in page.headers  # clearing ours would leave the other's logged in

    fresh = site.cookie(headers=both)["Cookie"]
    afterwards = {"Cookie": f"{both['Cookie']}; {fresh}"}
    assert site.get("/user/me", headers=afterwards).json["data"]["id"] == 1


def test_a_logout_ends_both_of_one_users_cookies(site):
    elsewhere, both = site.login(), jar(site.login(), site.login())
    assert outcome(site.post("/user/logout", headers=both)) == "ok"
    assert site.get("/user/me", headers=both).status_code == 401
    assert site.state(elsewhere) == "ok"


@pytest.mark.external
def test_too_many_cookies_are_refused_without_a_lookup(make):
    site = make("standalone")
    many = jar(site.login(), *(f"{number:032x}" for number in range(100)))
    site.redis.config_resetstat()
    refused = site.get("/user/me", headers=many | {"Accept-Language": "en"})
    assert outcome(refused) == "not_logged_in"
    assert "Clear this site's cookies" in refused.json["errorMsg"]
    assert "cmdstat_evalsha" not in site.redis.info("commandstats")
