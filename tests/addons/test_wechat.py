"""Logging in from a WeChat mini program, against a mock of WeChat."""

import logging
import time
from functools import partial

import pytest

from hmdp import Refused, signals
from hmdp.addons.wechat import api, links, login
from hmdp.core.settings import SettingsError
from tests import servers
from tests.factors import FRESH, App, data_of, second
from tests.support import DEVICE, OTHER_PHONE, PHONE, at_once, outcome, phones
from tests.wechat import LOGIN, SECRET, SESSION_KEY, changes_of


def test_it_is_off_until_configured(make):
    assert make().post(LOGIN, json={"code": "a"}).status_code == 404
    with pytest.raises(SettingsError, match="WECHAT_APP_SECRET"):
        make(WECHAT_APP_ID="wx1")


@pytest.mark.parametrize("store", ["embedded", "standalone", "postgres"])
def test_the_first_login_links_and_later_ones_need_no_phone(with_wechat, store):
    site = with_wechat(store, STRICT_STATUS=True, REGIONS="CN,HK")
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


def test_another_mini_programs_openid_is_somebody_else(with_wechat, wechat):
    with_wechat().wechat(phone=PHONE)
    wechat.reply(200, {"openid": "oAlice"})
    assert outcome(with_wechat().wechat()) == "ok"
    assert outcome(with_wechat(WECHAT_APP_ID="wxfedcba9876543210").wechat()) == "phone_required"


@pytest.mark.external
def test_racing_first_logins_make_one_account_and_one_link(with_wechat):
    site = with_wechat("standalone")
    assert set(map(outcome, at_once([partial(site.wechat, phone=PHONE)] * 4))) == {"ok"}
    assert [len(site.sql(f"SELECT * FROM {table}")) for table in ("tb_user", "hmdp_wechat")] == [
        1,
        1,
    ]


def test_the_sites_rules_apply(with_wechat):
    closed = with_wechat(SIGN_UP="closed")
    assert outcome(closed.wechat(phone=PHONE)) == "forbidden"
    site, heard = with_wechat(TERMS_URL="/terms"), []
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


def test_dormancy_stops_a_phone_code_but_not_a_linked_identity(with_wechat, clock):
    site = with_wechat(DORMANT_AFTER=86400)
    site.wechat(phone=PHONE), site.login(OTHER_PHONE)
    clock.shift(30 * 86400)
    stopped = site.wechat("oNewHolder", OTHER_PHONE).json
    assert stopped["errorCode"] == "dormant"
    assert outcome(site.post(FRESH, json={"ticket": stopped["ticket"]})) == "forbidden"
    assert site.sql("SELECT openid FROM hmdp_wechat") == [("oAlice",)]

    App(site, data_of(site.wechat()), clock)
    clock.shift(30 * 86400)
    assert outcome(site.wechat()) == "second_factor_required"


@pytest.mark.external
def test_a_banned_user_gets_no_session_and_no_link(with_wechat):
    site = with_wechat("standalone")
    site.wechat(phone=PHONE)
    site.command("users", "ban", PHONE)
    assert outcome(site.wechat()) == outcome(site.wechat("oOther", PHONE)) == "banned"
    assert site.sql("SELECT openid FROM hmdp_wechat") == [("oAlice",)]


def test_the_link_waits_for_its_own_logins_second_factor(with_wechat, clock):
    site = with_wechat()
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


@pytest.mark.parametrize("change", ["phone", "set-phone", "reset", "untie", "delete"])
def test_what_removes_the_link_also_stops_a_login_under_way(with_wechat, monkeypatch, change):
    site, log_in = with_wechat(), login.log_in
    token = data_of(site.wechat(phone=PHONE))

    def overtaken(*arguments, **options):
        at_once([changes_of(site, token)[change]])
        return log_in(*arguments, **options)

    monkeypatch.setattr(login, "log_in", overtaken)
    assert outcome(site.wechat()) in ("invalid_request", "not_found")
    assert site.sql("SELECT * FROM hmdp_wechat") == []
    assert outcome(site.wechat()) == "phone_required"


def test_a_first_login_does_not_follow_an_account_that_leaves_the_phone(with_wechat, monkeypatch):
    site, log_in = with_wechat(), login.log_in

    def overtaken(*arguments, **options):
        at_once([changes_of(site, None)["set-phone"]])
        return log_in(*arguments, **options)

    monkeypatch.setattr(login, "log_in", overtaken)
    assert outcome(site.wechat(phone=PHONE)) == "invalid_request"


def test_a_reset_just_after_the_login_leaves_no_link(with_wechat, monkeypatch):
    site, add = with_wechat(), links.add

    def overtaken(*arguments, **details):
        at_once([changes_of(site, None)["reset"]])
        return add(*arguments, **details)

    monkeypatch.setattr(links, "add", overtaken)
    site.wechat(phone=PHONE)
    assert site.sql("SELECT action FROM hmdp_audit") == [("login",), ("reset_factors",)]
    assert outcome(site.wechat()) == "phone_required"


def test_a_link_is_void_when_the_phone_has_changed_unannounced(with_wechat):
    site = with_wechat()
    site.wechat(phone=PHONE)
    site.sql("UPDATE tb_user SET phone = :phone", phone=OTHER_PHONE)
    assert outcome(site.wechat()) == "phone_required"


@pytest.mark.external
def test_nodes_share_the_access_token_and_renew_it(with_wechat, wechat, clock):
    one, two = with_wechat("standalone"), with_wechat("standalone")
    numbers = enumerate(phones(6))
    first_logins = (partial([one, two][n % 2].wechat, f"o{n}", phone) for n, phone in numbers)

    def fetches_after_a_login():
        assert outcome(next(first_logins)()) == "ok"
        return wechat.tokens_fetched()

    assert [fetches_after_a_login(), fetches_after_a_login()] == [1, 1]
    assert wechat.token not in one.redis.get(*one.redis.keys("login:wechat-token:*"))
    wechat.token = "forced by another program"
    assert [fetches_after_a_login(), fetches_after_a_login()] == [2, 2]
    clock.shift(7100)
    assert fetches_after_a_login() == 3


def test_bad_codes_are_named_and_limited(with_wechat, wechat):
    site = with_wechat(LIMIT_GUESS_IP="3/hour")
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


def test_wechats_failures_open_nothing_and_leak_nothing(with_wechat, wechat, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(api, "TIMEOUT", 1)
    site = with_wechat()
    answers = [site.wechat(phone=PHONE), with_wechat(WECHAT_APP_SECRET="0ther" * 6).wechat()]
    assert "errcode=40125 rid=6a-7b Check WECHAT_APP_SECRET." in caplog.text
    answers.append(with_wechat(WECHAT_ENDPOINT=f"http://127.0.0.1:{servers.free_port()}").wechat())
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
