"""TEST_PHONES: a fixed code for an app store's reviewer."""

from datetime import datetime

import pytest

from hmdp import users
from tests.support import ADMIN_PHONE, API, OTHER_PHONE, PASSWORD, PHONE, outcome

CODE = "246810"


@pytest.fixture(autouse=True)
def on_the_last_day(clock):
    clock.move_to(datetime(2030, 1, 31, 12).timestamp())


def listing(phone):
    return {"TEST_PHONES": f"{phone}:{CODE}:2030-01-31"}


def test_the_code_works_to_the_end_of_its_last_day_and_nothing_is_sent(make, clock):
    typed = f"+86 138 0013 8000：{CODE}：2030-1-31，{OTHER_PHONE}:111111:2020-01-01"
    site = make(TEST_PHONES=typed, LIMIT_SEND_SITE="2/day", NEW_IP_ALERT=True)
    for ip in ("203.0.113.7", "198.51.100.9", "192.0.2.1"):
        assert outcome(site.send()) == outcome(site.try_login(code=CODE, ip=ip)) == "ok"
    site.wait_for_the_outbox()
    assert site.inbox.messages == []
    assert site.messages()[0] == ("test_phone", "sent", None)
    assert site.code(OTHER_PHONE) != "111111"
    assert "has expired" in site.command("doctor").stdout

    clock.move_to(datetime(2030, 1, 31, 23, 59, 50).timestamp())
    assert outcome(site.send()) == "ok"
    clock.shift(11)
    assert outcome(site.try_login(code=CODE)) == "wrong_code"
    assert site.code() != CODE


def test_guess_limits_apply(make):
    site = make(**listing(PHONE))
    for _ in range(2):
        site.send()
        assert {outcome(site.try_login(code="000000")) for _ in range(5)} == {"wrong_code"}
        assert outcome(site.try_login(code=CODE)) != "ok"
    assert outcome(site.send()) == "rate_limited"


@pytest.mark.external
def test_it_never_acts_as_an_admin(make):
    before = make("standalone")
    earlier_session = before.admin()
    before.send(ADMIN_PHONE)  # a pending code must not stand in the fixed one's way
    site = make("standalone", **listing(ADMIN_PHONE))
    site.send(ADMIN_PHONE)
    token = site.try_login(ADMIN_PHONE, code=CODE).json["data"]
    for session in (token, earlier_session):
        assert site.get(f"{API}/users", session).status_code == 403
    with site.app.app_context():
        assert not users.find(ADMIN_PHONE).is_admin
    assert "TEST_PHONES" in site.command("users", "promote", ADMIN_PHONE).stderr

    site.send(ADMIN_PHONE)
    body = {"code": CODE, "password": PASSWORD, "newPhone": PHONE, "newCode": site.code()}
    for method, path in (("PUT", "phone"), ("PUT", "password"), ("DELETE", "me")):
        assert outcome(site.call(method, f"/user/{path}", token, body)) == "forbidden"
    assert before.get(f"{API}/users", token).status_code == 403  # nor once it is off the list


def test_its_user_gets_no_way_in_that_outlasts_the_code(make, wechat):
    site = make(**listing(PHONE), **wechat.settings)
    site.send()
    token, recent = site.try_login(code=CODE).json["data"], {"recentLogin": True}
    site.send()
    move = {"code": CODE, "newPhone": OTHER_PHONE, "newCode": site.code(OTHER_PHONE)}
    for method, path, body in (
        ("PUT", "/user/phone", move),
        ("PUT", "/user/password", recent | {"password": PASSWORD}),
        ("POST", "/user/totp", recent),
        ("POST", "/user/passkeys/options", recent),
        ("POST", "/user/wechat", recent | wechat.codes_of(phone=None)),
        ("POST", "/user/wechat/allow", recent),
        ("POST", "/user/login/wechat", wechat.codes_of()),
    ):
        assert outcome(site.call(method, path, token, body)) == "forbidden", path
    assert outcome(site.call("DELETE", "/user/me", token, {"code": CODE})) == "ok"

    own = site.login(OTHER_PHONE)
    site.send()
    move = {"code": site.code(OTHER_PHONE), "newPhone": PHONE, "newCode": CODE}
    assert outcome(site.call("PUT", "/user/phone", own, move)) == "forbidden"
