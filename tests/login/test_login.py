import logging
import re
from collections import Counter
from functools import partial

import pytest

from tests.support import OTHER_PHONE, PHONE, at_once, outcome, without_ids, wrong

CODE_KEY = f"login:code:{PHONE}"


def test_the_tutorials_three_steps(on_each_store):
    site = on_each_store(send_limits=True)
    sent = without_ids(site.post(f"/user/code?phone={PHONE}"))
    assert sent == {"success": True, "retryAfter": 58, "delivery": {"state": "sent"}}
    code = site.redis.get(CODE_KEY)
    assert re.fullmatch(r"\d{6}", code)
    assert [message.code for message in site.inbox.messages] == [code]
    assert 110 < site.redis.ttl(CODE_KEY) <= 120

    token = site.try_login(code=code).json["data"]
    assert re.fullmatch("[0-9a-f]{32}", token)
    assert not site.redis.exists(CODE_KEY)
    stored = site.redis.hgetall(f"login:token:{token}")
    assert re.fullmatch("user_[a-z0-9]{10}", stored["nickName"])
    assert PHONE not in str(stored)
    assert site.redis.zrange("login:user:1", 0, -1) == [token]
    assert site.redis.ttl("login:user:1") >= 30 * 86400

    me = {"id": 1, "nickName": stored["nickName"], "icon": ""}
    assert site.data("/user/me", token) == site.data("/user/1", f"Bearer {token}") == me
    assert (
        site.get("/user/2", token).json == site.get("/user/info/1", token).json == {"success": True}
    )

    assert site.post("/user/logout", token).json == {"success": True}
    assert site.get("/user/me", token).status_code == 401
    assert not site.redis.exists(f"login:token:{token}")
    assert not site.redis.exists("login:user:1")


def test_a_double_click_sends_once(on_each_store):
    site = on_each_store(send_limits=True)
    assert Counter(map(outcome, at_once([site.send] * 10))) == {"ok": 1, "rate_limited": 9}
    assert len(site.inbox.messages) == 1


def test_a_code_works_once_under_30_submissions(on_each_store):
    site = on_each_store()
    submit = partial(site.try_login, code=site.code())
    assert Counter(map(outcome, at_once([submit] * 30))) == {"ok": 1, "wrong_code": 29}


def test_five_wrong_guesses_burn_a_code_despite_a_resend(on_each_store):
    site = on_each_store()
    code = site.code()
    left = []
    for _ in range(5):
        assert site.code() == code
        answer = site.try_login(code=wrong(code)).json
        assert answer["errorMsg"].startswith("验证码错误")
        left.append(answer["attemptsLeft"])
    assert left == [4, 3, 2, 1, 0]
    assert outcome(site.try_login(code=code)) == "wrong_code"
    assert site.try_login(code=wrong(site.code())).json["attemptsLeft"] == 4


def test_the_fifth_guess_may_be_the_right_one(site):
    code = site.code()
    for _ in range(4):
        site.try_login(code=wrong(code))
    assert outcome(site.try_login(code=code)) == "ok"


def test_a_code_belongs_to_one_phone(site):
    assert outcome(site.try_login(OTHER_PHONE, code=site.code(PHONE))) == "wrong_code"


def test_a_resend_renews_the_code_and_then_it_expires(site, clock):
    code = site.code()
    clock.shift(100)
    assert site.code() == code
    clock.shift(119)
    assert site.redis.get(CODE_KEY) == code
    clock.shift(2)
    assert outcome(site.try_login(code=code)) == "wrong_code"


@pytest.mark.parametrize(
    "typed", ["001234", " 001 234\n", "００１２３４", "\u202a001\u200b234\u202c", "001-234", 1234]
)
def test_codes_as_people_paste_them(site, typed):
    site.redis.set(CODE_KEY, "001234", ex=120)
    assert outcome(site.try_login(code=typed)) == "ok"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b'{"phone": ', "invalid_request"),
        (b"\xff\xfe", "invalid_request"),
        (b"[" * 5000, "invalid_request"),
        (b"[]", "invalid_request"),
        (b"null", "invalid_request"),
        (b'{"phone": "\\ud800"}', "invalid_request"),
        (b"", "invalid_phone"),
        (b"{}", "invalid_phone"),
        (b'{"phone": ["13800138000"], "code": "123456"}', "invalid_phone"),
        (b'{"phone": true, "code": "123456"}', "invalid_phone"),
        (b'{"phone": "13800138000"}', "invalid_request"),
        *(
            (b'{"phone": "13800138000", %s}' % rest, "invalid_request")
            for rest in (
                b'"code": null',
                b'"code": ""',
                b'"code": " "',
                b'"code": {}',
                b'"code": true',
                b'"code": 1.5',
                b'"code": -12345',
                b'"code": "12345"',
                b'"password": 5',
                b'"code": "123456", "client": "tv"',
                b'"code": "123456", "remember": []',
            )
        ),
    ],
    ids=lambda value: value[-40:],
)
def test_malformed_logins_get_a_readable_refusal_and_cost_no_guess(site, body, expected):
    site.code()
    response = site.post("/user/login", data=body, content_type="application/json")
    assert (response.status_code, outcome(response)) == (200, expected)
    assert re.search("[一-鿿]", response.json["errorMsg"])
    assert site.redis.keys("login:tries:*") == []


def test_the_body_limit(site):
    def send(size):
        return site.post("/user/code", data=(b'{"phone": "%s"}' % PHONE.encode()).ljust(size))

    assert outcome(send(16 * 1024)) == "ok"
    for size in (16 * 1024 + 1, 1_000_000):
        assert (send(size).status_code, outcome(send(size))) == (413, "too_large")


def test_the_phone_comes_in_the_query_a_form_or_json(site):
    site.post(f"/user/code?phone={PHONE}", content_type="application/json")
    site.post("/user/code", data={"phone": PHONE})
    site.post("/user/code", data={"phone": PHONE}, content_type="multipart/form-data")
    site.post("/user/code", json={"phone": PHONE})
    assert len(site.inbox.to(PHONE)) == 4


def test_strict_status(make):
    site = make(STRICT_STATUS=True, send_limits=True)
    assert site.send("1").status_code == site.try_login(code="123456").status_code == 400
    assert [site.send().status_code for _ in range(2)] == [200, 429]


@pytest.mark.parametrize(
    ("accepted", "is_english"),
    [("", False), ("zh-CN,en;q=0.8", False), ("en-GB", True), ("fr,en;q=0.5,zh;q=0.4", True)],
)
def test_messages_follow_the_language(site, accepted, is_english):
    headers = {"Accept-Language": accepted}
    assert site.send("1", headers=headers).json["errorMsg"].isascii() == is_english
    site.send(headers=headers)
    [message] = site.inbox.messages
    assert message.code in message.text
    assert ("do not share" if is_english else "请勿告诉任何人") in message.text


def test_logs_hold_no_token_code_or_whole_phone(site, caplog):
    caplog.set_level(logging.DEBUG)
    token = site.login()
    site.state(token)
    site.post("/user/logout", token)
    assert "138****8000" in caplog.text
    for secret in (token, PHONE, site.inbox.messages[0].code):
        assert secret not in caplog.text


def test_two_different_phones_in_one_request_are_refused(site):
    for path, more in (
        (f"/user/code?phone={OTHER_PHONE}", {"json": {"phone": PHONE}}),
        (f"/user/code?phone={OTHER_PHONE}", {"data": {"phone": PHONE}}),
        (f"/user/code?phone={PHONE}&phone={OTHER_PHONE}", {}),
        ("/user/code", {"data": {"phone": [PHONE, OTHER_PHONE]}}),
        (f"/user/login?phone={OTHER_PHONE}", {"json": {"phone": PHONE, "code": "123456"}}),
    ):
        refused = site.post(path, **more)
        assert (outcome(refused), refused.headers["X-Error-Field"]) == ("invalid_request", "phone")
    assert site.inbox.messages == []
    for same in ("+86 138 0013 8000", "", None):
        assert outcome(site.post(f"/user/code?phone={PHONE}", json={"phone": same})) == "ok"
