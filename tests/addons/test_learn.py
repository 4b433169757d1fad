"""Where /learn exists. tests/pages/test_learn.py uses it."""

import json

import pytest

from tests.support import PHONE, Inbox, as_under, new_host

PATHS = ("/learn", "/learn/redis")
WALKTHROUGH = "/learn/docs/walkthrough.zh.md"
RECORD = {"X-Hmdp-Learn": "1"}


def is_absent(site, headers=(), **request):
    assert "/learn" not in site.get("/login", headers=headers, **request).text
    recorded = site.post("/user/code?phone=1", headers=dict(headers) | RECORD, **request)
    statuses = {
        site.get(path, headers=headers, **request).status_code for path in (*PATHS, WALKTHROUGH)
    }
    return statuses == {404} and "X-Hmdp-Step" not in recorded.headers


@pytest.mark.parametrize(
    "change",
    [
        {"command": "serve"},
        {"sender": Inbox},
        {"host": new_host},
        {"DATABASE_URL": "sqlite://"},
        pytest.param({"REDIS_URL": None}, marks=pytest.mark.external),
        {"PUBLIC_URL": "http://localhost"},
        {"TRUSTED_PROXIES": 1},
        {"SMS_PROVIDERS": "webhook", "SMS_WEBHOOK_SECRET": "s", "SMS_WEBHOOK_URL": None},
    ],
    ids=lambda change: next(iter(change)),
)
def test_it_is_in_the_plain_demo_only(make, request, mock, change):
    options = {"sender": None} | change
    if "host" in options:
        options["host"] = new_host()
    if "REDIS_URL" in options:
        options["REDIS_URL"] = request.getfixturevalue("standalone").url
    if "SMS_WEBHOOK_URL" in options:
        options["SMS_WEBHOOK_URL"] = mock.url
    with as_under(options.pop("command", "run")):
        assert is_absent(make(**options))


def test_it_is_for_this_machine_only(make):
    with as_under("run"):
        site = make(sender=None, CORS_ORIGINS="http://app.test")
    for host in ("localhost:5000", "127.0.0.1", "[::1]:5000"):
        assert site.get("/learn", headers={"Host": host}, ip="::1").status_code == 200
    for peer in ("192.168.1.9", "2001:db8::1"):
        assert is_absent(site, ip=peer)
    for host in ("evil.test", "localhost.evil.test", "127.0.0.1.evil.test", "192.168.1.9:5000"):
        assert is_absent(site, {"Host": host})
    for name in ("X-Forwarded-For", "X-Forwarded-Host", "Forwarded", "X-Real-IP", "Via"):
        assert is_absent(site, {name: "127.0.0.1"})
    assert site.get("/learn/redis", headers={"Origin": "http://app.test"}).status_code == 404


@pytest.mark.parametrize("settings", [{}, {"KEY_V2_PERCENT": 100}, {"TOKEN_PREFIX": "s:"}])
def test_it_shows_sessions_but_no_whole_token(make, settings):
    with as_under("run"):
        site = make(sender=None, **settings)
    site.send()
    answer = site.try_login(code=site.redis.get(f"login:code:{PHONE}"), headers=RECORD)
    token, told = answer.json["data"], answer.headers["X-Hmdp-Step"]
    main = [each["command"].split()[0] for each in json.loads(told)["commands"] if each["isMain"]]
    assert {"GET", "DEL", "HSET", "EXPIRE"} <= set(main)
    pages = [site.get(path, token).text for path in PATHS]
    assert all("nickName=" in page for page in pages)
    assert token[:12] not in told + "".join(pages)


def test_it_serves_the_manual_and_what_that_links_to_and_nothing_else(make):
    with as_under("run"):
        site = make(sender=None)
    assert f'href="{WALKTHROUGH}"' in site.get("/learn").text
    assert "<table>" in site.get(WALKTHROUGH).text
    assert site.get("/learn/hmdp/login/hooks.py").content_type == "text/plain; charset=utf-8"
    for name in ("config.py", ".git/config", "docs/../Makefile", "docs", "nothing.md"):
        assert site.get(f"/learn/{name}").status_code == 404
