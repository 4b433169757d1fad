"""COOKIE_DOMAIN and RETURN_ORIGINS. tests/pages/test_one_login.py has them in a browser."""

from functools import partial
from urllib.parse import quote

import pytest

from hmdp.core.settings import SettingsError
from tests.support import HTML, PHONE, outcome

LOGIN, APP, BLOG = (f"https://{name}.example.test" for name in ("login", "app", "blog"))
SHARED = {"PUBLIC_URL": LOGIN, "COOKIE_DOMAIN": ".Example.test", "RETURN_ORIGINS": f"{APP}:443/"}


@pytest.fixture
def shared(make):
    return make(**SHARED)


def cookies_set(response):
    """Each one's value, and whether it is for the whole domain."""
    ours = [c for c in response.headers.getlist("Set-Cookie") if c.startswith("hmdp_session=")]
    return [(c.partition(";")[0].partition("=")[2], "Domain=example.test" in c) for c in ours]


def shared_cookie(site, **more):
    token = site.login(**more)
    return token, {"Cookie": f"hmdp_session={token}"}


def test_only_a_listed_origin_receives_the_redirect(shared, caplog):
    _, cookie = shared_cookie(shared)

    def led_to(target, more=""):
        return shared.get(f"/login?next={quote(target)}{more}", headers=cookie).headers["Location"]

    for target in (APP, f"{APP}/a%20b?x=1#y", f"{APP}?x=1", f"{LOGIN}/me", "/orders"):
        assert led_to(target) == target
    tricks = ["@evil.test/", ".evil.test/", ":8443/", "\\@evil.test", "/\n", "%2f@evil.test"]
    others = [BLOG, "http://app.example.test/", "//app.example.test/", f"javascript://{APP}"]
    for target in [*(APP + trick for trick in tricks), *others]:
        assert led_to(target) == "/me", target
    assert led_to(BLOG, "&path=//evil.test") == led_to("", "&path=/orders") == "/me"
    assert led_to("http://127.0.0.1:9000/orders", "&path=/orders") == "/orders"
    assert caplog.text.count("RETURN_ORIGINS") == 1


def test_a_login_where_the_browser_would_drop_the_cookie_names_the_right_address(shared):
    code, page = shared.code(), {"Sec-Fetch-Site": "same-origin", "Origin": "http://127.0.0.1:5000"}
    assert LOGIN in shared.try_login(code=code, cookie=True, headers=page).json["errorMsg"]
    assert (
        outcome(shared.try_login(code=code, cookie=True, headers=page | {"Origin": LOGIN})) == "ok"
    )


def test_a_form_without_script_goes_on_through_a_page(shared):
    def log_in(target):
        form = {"phone": PHONE, "code": shared.code(), "cookie": "true", "hmdp_next": target}
        return shared.post("/user/login", data=form, headers=HTML | {"Origin": LOGIN})

    listed = log_in(f'{APP}/?a="><b>')
    assert f'content="0; url={APP}/?a=&#34;&gt;&lt;b&gt;"' in listed.text
    assert cookies_set(listed)[-1][1]
    assert log_in(BLOG).headers["Location"] == "/me"


def test_only_a_listed_origin_reads_and_writes_with_the_cookie(either_way):
    site = either_way(**SHARED, CORS_ORIGINS=f"https://shop.test,{APP}")
    _, cookie = shared_cookie(site)

    def ask(origin, method, path="/user/me", **more):
        headers = cookie | {"Origin": origin, "Sec-Fetch-Site": "same-site"} | more
        return site.call(method, path, json={"city": "杭州"}, headers=headers)

    for method in ("OPTIONS", "GET", "PATCH"):
        answer = ask(APP, method, **{"Access-Control-Request-Method": "PATCH"})
        assert answer.headers["Access-Control-Allow-Origin"] == APP
        assert answer.headers["Access-Control-Allow-Credentials"] == "true"
    assert (outcome(answer), outcome(ask(BLOG, "PATCH"))) == ("ok", "forbidden")
    assert "Access-Control-Allow-Origin" not in ask(BLOG, "GET").headers
    assert "Access-Control-Allow-Credentials" not in ask("https://shop.test", "GET").headers
    assert [ask(each, "POST", "/auth/verify").status_code for each in (APP, BLOG)] == [200, 403]


@pytest.mark.parametrize("remember", [False, True])
@pytest.mark.external
def test_an_older_cookie_keeps_working_and_a_logout_clears_both(make, remember):
    old = make("standalone", PUBLIC_URL=LOGIN).cookie(remember=remember)
    site, token = make("standalone", **SHARED), old["Cookie"].partition("=")[2]
    assert outcome(site.get("/user/me", headers=old)) == "ok"

    sent_back = site.get(f"/login?next={APP}/", headers=old)
    assert cookies_set(sent_back) == [("", False), (token, True)]
    assert ("Max-Age" in sent_back.headers.getlist("Set-Cookie")[1]) == remember
    renewed = cookies_set(site.get("/auth/verify", headers=old))
    assert renewed == ([(token, True)] if remember else [])  # nginx copies only one
    assert cookies_set(site.get(f"/login?next={APP}/", token)) == []
    assert cookies_set(site.post("/user/logout", headers=old)) == [("", False), ("", True)]


def test_verify_names_the_login_on_its_own_origin(make, shared):
    def login_url(site, host):
        headers = HTML | {"X-Forwarded-Host": host, "X-Forwarded-Uri": "/a?b=1"}
        return site.get("/auth/verify", headers=headers).headers["X-Login-Url"]

    ask = partial(login_url, shared)
    assert ask("app.example.test") == f"{LOGIN}/login?next={quote(f'{APP}/a?b=1')}"
    assert ask("blog.example.test").startswith(f"{LOGIN}/login?")  # or it would loop
    as_before = "/login?next=/a%3Fb%3D1"
    assert ask("login.example.test") == as_before
    assert login_url(make(PUBLIC_URL=LOGIN), "app.example.test") == as_before


@pytest.mark.parametrize(
    "bad",
    [
        {"COOKIE_DOMAIN": "https://example.test"},
        {"COOKIE_DOMAIN": "127.0.0.1", "PUBLIC_URL": "http://127.0.0.1"},
        {"COOKIE_DOMAIN": "ample.test"},
        {"RETURN_ORIGINS": "https://*.example.test"},
        {"RETURN_ORIGINS": "app.example.test"},
    ],
)
def test_a_setting_that_cannot_work_is_named(make, bad):
    with pytest.raises(SettingsError, match=next(iter(bad))):
        make(**SHARED | bad)


def test_doctor_names_an_origin_that_the_cookie_does_not_reach(make):
    origins = f"{APP},https://other.test,http://blog.example.test"
    said = make(**SHARED | {"RETURN_ORIGINS": origins}).command("doctor").stdout
    assert [each in said for each in origins.split(",")] == [False, True, True]
