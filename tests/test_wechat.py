"""Logging in from a WeChat mini program, against a mock of WeChat."""

import logging
import time
from functools import partial

import pytest

from hmdp import Refused, signals
from hmdp.addons.wechat import api, login, ties
from hmdp.settings import SettingsError
from tests import servers
from tests.factors import FRESH, App, data_of, second
from tests.support import DEVICE, OTHER_PHONE, PHONE, at_once, outcome
from tests.wechat import LOGIN, SECRET, SESSION_KEY


@pytest.fixture
def build(make, wechat):
    def site_with_wechat(*store, **config):
        site = make(*store, **wechat.settings | config)
        site.wechat = partial(try_wechat, site)
        return site

    def try_wechat(site, openid="oAlice", phone=None, country="86", ip="127.0.0.1", **body):
        return site.post(LOGIN, json=wechat.codes_of(openid, phone, country) | body, ip=ip)

    return site_with_wechat


def test_it_is_off_until_configured(make):
    assert make().post(LOGIN, json={"code": "a"}).status_code == 404
    with pytest.raises(SettingsError, match="WECHAT_APP_SECRET"):
        make(WECHAT_APP_ID="wx1")


@pytest.mark.parametrize("store", ["embedded", "standalone", "postgres"])
def test_the_first_login_ties_and_later_ones_need_no_phone(build, store):
    site = build(store, STRICT_STATUS=True, REGIONS="CN,HK")
    refused = site.wechat()
    assert (refused.status_code, outcome(refused)) == (400, "phone_required")
    first = site.wechat(phone=PHONE)
    assert DEVICE in first.headers
    token = data_of(site.wechat())
    assert site.id_of(token) == site.id_of(data_of(first)) == site.id_of(site.login())
    assert site.data("/user/wechat", token)["openid"] == "oAlice"
    assert {each["client"] for each in site.data("/user/sessions", token)} == {"app", "web"}
    assert outcome(site.wechat("oALICE")) == "phone_required"
    assert site.id_of(data_of(site.wechat(phone=OTHER_PHONE))) == site.id_of(token)

    abroad = data_of(site.wechat("oBob", "51234567", 852))
    assert site.data("/user/export", abroad)["account"]["phone"] == "+85251234567"
    assert outcome(site.wechat("oCarol", "3125550123", "1")) == "invalid_phone"
    assert outcome(site.wechat("oNew", PHONE)) == "ok"  # the number's holder has the last word
    assert outcome(site.wechat()) == "phone_required"


def test_another_mini_programs_openid_is_somebody_else(build, wechat):
    build().wechat(phone=PHONE)
    wechat.reply(200, {"openid": "oAlice"})
    assert outcome(build().wechat()) == "ok"
    assert outcome(build(WECHAT_APP_ID="wxfedcba9876543210").wechat()) == "phone_required"


def test_racing_first_logins_make_one_account_and_one_tie(build):
    site = build("standalone")
    assert set(map(outcome, at_once([partial(site.wechat, phone=PHONE)] * 4))) == {"ok"}
    assert [len(site.sql(f"SELECT * FROM {table}")) for table in ("tb_user", "hmdp_wechat")] == [
        1,
        1,
    ]


def test_the_sites_rules_apply(build, clock):
    closed = build(SIGN_UP="closed")
    assert outcome(closed.wechat(phone=PHONE)) == "forbidden"
    site, heard = build(TERMS_URL="/terms", DORMANT_AFTER=86400), []
    signals.registered.connect(lambda app, user: heard.append(user.phone), site.app)
    signals.logged_in.connect(lambda app, user, method: heard.append(method), site.app)

    @signals.before_register.connect_via(site.app)
    def by_invitation(app, phone):
        if phone != PHONE:
            raise Refused("By invitation.")

    assert outcome(site.wechat(phone=PHONE)) == "consent_required"
    assert outcome(site.wechat(phone=OTHER_PHONE, agree=True)) == "refused"
    assert site.sql("SELECT * FROM tb_user") == []
    assert outcome(site.wechat(phone=PHONE, agree=True)) == "ok"
    assert (heard, site.sql("SELECT user_id FROM hmdp_consent")) == ([PHONE, "wechat"], [(1,)])

    site.stop_background_work()
    clock.shift(30 * 86400)
    for stopped in (site.wechat(), site.wechat("oNewHolder", PHONE)):
        assert outcome(stopped) == "dormant"
        assert outcome(site.post(FRESH, json={"ticket": stopped.json["ticket"]})) == "forbidden"
    assert site.sql("SELECT openid FROM hmdp_wechat") == [("oAlice",)]


def test_a_banned_user_gets_no_session_and_no_tie(build):
    site = build("standalone")
    site.wechat(phone=PHONE)
    site.command("users", "ban", PHONE)
    assert outcome(site.wechat()) == outcome(site.wechat("oOther", PHONE)) == "banned"
    assert site.sql("SELECT openid FROM hmdp_wechat") == [("oAlice",)]


def test_the_tie_waits_for_its_own_logins_second_factor(build, clock):
    site = build()
    app = App(site, token := site.login(), clock)
    owners, thiefs = site.wechat(phone=PHONE).json, site.wechat("oThief", PHONE).json
    assert owners["errorCode"] == thiefs["errorCode"] == "second_factor_required"
    assert outcome(second(site, thiefs["ticket"], totp=app.wrong())) == "wrong_code"
    assert site.sql("SELECT * FROM hmdp_wechat") == []
    assert outcome(second(site, owners["ticket"], totp=app.next())) == "ok"
    assert outcome(site.wechat("oThief")) == "phone_required"
    waiting = site.wechat().json["ticket"]
    site.call("DELETE", "/user/wechat", token)
    assert outcome(second(site, waiting, totp=app.next())) == "wrong_code"


def changes_of(site, token):
    def change_phone():
        body = {"code": site.code(), "newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE)}
        assert outcome(site.call("PUT", "/user/phone", token, body)) == "ok"

    return {
        "phone": change_phone,
        "set-phone": partial(site.command, "users", "set-phone", PHONE, OTHER_PHONE),
        "reset": partial(site.command, "users", "reset-factors", PHONE),
        "untie": partial(site.call, "DELETE", "/user/wechat", token),
        "delete": lambda: site.call("DELETE", "/user/me", token, {"code": site.code()}),
    }


@pytest.mark.parametrize("change", ["phone", "set-phone", "reset", "untie", "delete"])
def test_what_removes_the_tie_also_stops_a_login_under_way(build, monkeypatch, change):
    site, log_in = build(), login.log_in
    token = data_of(site.wechat(phone=PHONE))

    def overtaken(*arguments, **options):
        at_once([changes_of(site, token)[change]])
        return log_in(*arguments, **options)

    monkeypatch.setattr(login, "log_in", overtaken)
    assert outcome(site.wechat()) in ("invalid_request", "not_found")
    assert site.sql("SELECT * FROM hmdp_wechat") == []
    assert outcome(site.wechat()) == "phone_required"


def test_a_first_login_does_not_follow_an_account_that_leaves_the_phone(build, monkeypatch):
    site, log_in = build(), login.log_in

    def overtaken(*arguments, **options):
        at_once([changes_of(site, None)["set-phone"]])
        return log_in(*arguments, **options)

    monkeypatch.setattr(login, "log_in", overtaken)
    assert outcome(site.wechat(phone=PHONE)) == "invalid_request"


def test_a_reset_just_after_the_login_leaves_no_tie(build, monkeypatch):
    site, add = build(), ties.add

    def overtaken(*arguments, **details):
        at_once([changes_of(site, None)["reset"]])
        add(*arguments, **details)

    monkeypatch.setattr(ties, "add", overtaken)
    site.wechat(phone=PHONE)
    assert site.sql("SELECT action FROM hmdp_audit") == [("login",), ("reset_factors",)]
    assert outcome(site.wechat()) == "phone_required"


def test_a_tie_is_void_when_the_phone_has_changed_unannounced(build):
    site = build()
    site.wechat(phone=PHONE)
    site.sql("UPDATE tb_user SET phone = :phone", phone=OTHER_PHONE)
    assert outcome(site.wechat()) == "phone_required"


def test_nodes_share_the_access_token_and_renew_it(build, wechat, clock):
    one, two = build("standalone"), build("standalone")
    first_logins = (partial(node.wechat, f"o{n}", PHONE) for n, node in enumerate([one, two] * 3))

    def fetches_after_a_login():
        assert outcome(next(first_logins)()) == "ok"
        return wechat.tokens_fetched()

    assert [fetches_after_a_login(), fetches_after_a_login()] == [1, 1]
    assert wechat.token not in one.redis.get(*one.redis.keys("login:wechat-token:*"))
    wechat.token = "forced by another program"
    assert [fetches_after_a_login(), fetches_after_a_login()] == [2, 2]
    clock.shift(7100)
    assert fetches_after_a_login() == 3


def test_bad_codes_are_named_and_limited(build, wechat):
    site = build(LIMIT_GUESS_IP="3/hour")
    post = partial(site.post, LOGIN, ip="203.0.113.7")
    for body in ({}, {"code": 5}, {"code": "a" * 300}, {"code": "a\nb"}):
        assert "wx.login" in post(json=body).json["errorMsg"]
    assert wechat.requests == []
    for _ in range(4):
        assert outcome(post(json=wechat.codes_of(phone=None))) == "phone_required"
    used, stolen = wechat.codes_of(), wechat.codes_of("oBob", OTHER_PHONE)["phoneCode"]
    assert outcome(post(json=used)) == "ok"
    for body, field in (
        (used, "code"),
        ({"code": "a&appid=b"}, "code"),
        (wechat.codes_of("oThief") | {"phoneCode": stolen}, "phoneCode"),
    ):
        refused = post(json=body)
        assert (outcome(refused), refused.headers["X-Error-Field"]) == ("wrong_code", field)
    assert outcome(post(json=wechat.codes_of())) == "rate_limited"


def test_wechats_failures_open_nothing_and_leak_nothing(build, wechat, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(api, "TIMEOUT", 1)
    site = build()
    answers = [site.wechat(phone=PHONE), build(WECHAT_APP_SECRET="0ther" * 6).wechat()]
    assert "errcode=40125 rid=6a-7b Check WECHAT_APP_SECRET." in caplog.text
    answers.append(build(WECHAT_ENDPOINT=f"http://127.0.0.1:{servers.free_port()}").wechat())
    assert list(map(outcome, answers)) == ["ok", "unavailable", "unavailable"]
    for status, body, expected in (
        (200, {"errcode": -1, "openid": "oAlice"}, "unavailable"),
        (200, {"errcode": 45011}, "rate_limited"),
        (200, {"errcode": 40226, "openid": "oAlice"}, "forbidden"),
        (200, {"errcode": [0], "openid": "oAlice"}, "unavailable"),
        (200, {"session_key": SESSION_KEY, "openid": ""}, "unavailable"),
        (200, "<html>", "unavailable"),
        (200, [], "unavailable"),
        (502, {"openid": "oAlice"}, "unavailable"),
    ):
        wechat.reply(status, body)
        answers.append(site.wechat())
        assert outcome(answers[-1]) == expected, body
    wechat.drips, started = "body", time.monotonic()
    assert outcome(site.wechat()) == "unavailable"
    assert time.monotonic() - started < 5
    seen = caplog.text + "".join(f"{each.headers}{each.text}" for each in answers)
    assert [each for each in (SECRET, "0ther", SESSION_KEY, wechat.token) if each in seen] == []
