from collections import Counter
from functools import partial

import pytest
import requests

from hmdp.abuse.limits import Limits
from tests import servers
from tests.providers import webhook
from tests.support import OTHER_PHONE, PASSWORD, PHONE, at_once, outcome, phones, without_ids, wrong

IP, OTHER_IP = "203.0.113.7", "198.51.100.9"


def test_retry_after_is_true(on_each_store, clock):
    site = on_each_store(send_limits=True, LIMIT_SEND_PHONE="2/hour;3/day")
    for wait in (58, 3600 - 58, 86400 - 3600):
        assert outcome(site.send()) == "ok"
        refused = site.send()
        assert refused.json["retryAfter"] == int(refused.headers["Retry-After"]) == wait
        clock.shift(wait - 1)
        assert site.send().json["retryAfter"] == 1
        clock.shift(1)
    assert outcome(site.send()) == "ok"


def test_a_refused_request_spends_no_other_limit(on_each_store, clock):
    site = on_each_store(
        send_limits=True, LIMIT_SEND_PHONE="1/day", LIMIT_SEND_IP="2/day", LIMIT_SEND_SITE="1/hour"
    )
    first, second, third = phones(3)
    assert outcome(site.send(first, ip=IP)) == "ok"
    assert {outcome(site.send(second, ip=IP)) for _ in range(3)} == {"rate_limited"}
    clock.shift(3600)
    assert outcome(site.send(first, ip=OTHER_IP)) == "rate_limited"
    assert outcome(site.send(second, ip=IP)) == "ok"
    clock.shift(3600)
    assert outcome(site.send(third, ip=IP)) == "rate_limited"
    assert outcome(site.send(third, ip=OTHER_IP)) == "ok"


def test_30_sends_on_two_workers_with_a_budget_of_7(tmp_path, stack, standalone, mock):
    standalone.client.flushall()
    server = stack(
        servers.serve(
            tmp_path, 2, REDIS_URL=standalone.url, LIMIT_SEND_SITE="7/day", **webhook(mock)
        )
    )
    sends = (partial(requests.post, f"{server.url}/user/code?phone={p}") for p in phones(30))
    assert Counter(map(outcome, at_once(sends))) == {"ok": 7, "rate_limited": 23}
    server.stop()
    assert len(mock.requests) == 7
    assert server.log.count("80% of the site's SMS budget") == 1


def test_simultaneous_guesses_get_exactly_the_limit(on_each_store):
    site = on_each_store(CODE_ATTEMPTS=100)
    guess = partial(site.try_login, code=wrong(site.code()))
    assert Counter(map(outcome, at_once([guess] * 30))) == {"wrong_code": 10, "rate_limited": 20}


def test_spent_guesses_stop_logins_and_sends_but_not_sessions(site, clock):
    token = site.login(remember=True)
    for _ in range(9):
        site.try_login(code=wrong(site.code()))
    code = site.code()
    site.call("DELETE", "/user/me", token, {"code": wrong(code)})  # counts like any other guess
    sent = len(site.inbox.messages)
    assert outcome(site.try_login(code=code)) == "rate_limited"
    assert site.send().json["retryAfter"] == 3600
    assert len(site.inbox.messages) == sent
    assert site.state(token) == "ok"
    clock.shift(3600)
    assert site.state(site.login()) == "ok"


def test_a_guess_with_no_code_pending_costs_the_address_only(make):
    site = make(LIMIT_GUESS_PHONE="1/hour", LIMIT_GUESS_IP="3/hour")
    answers = [outcome(site.try_login(code="123456", ip=IP)) for _ in range(4)]
    assert answers == ["wrong_code"] * 3 + ["rate_limited"]
    for _ in range(4):  # and right guesses cost nothing
        site.login(ip=OTHER_IP)


def test_password_guesses_count_apart_from_codes(make):
    site = make(LIMIT_GUESS_PHONE="2/hour")
    token = site.with_password()
    for _ in range(3):
        site.login(password=PASSWORD)
    site.call("DELETE", "/user/me", token, {"password": "guess"})
    assert outcome(site.try_login(password="guess")) == "wrong_password"
    assert outcome(site.try_login(password=PASSWORD)) == "rate_limited"
    assert site.state(site.login()) == "ok"


@pytest.mark.parametrize(
    "spellings",
    [
        [IP, f"{IP}:443", f"::ffff:{IP}", "::FFFF:cb00:7107", f"1.1.1.1, {IP}", f'"x, {IP}'],
        ["2001:db8::1", "2001:DB8:0:0:ffff::2", "[2001:db8::3]:443", "2001:db8::4%eth0"],
        ["unknown", "_hidden", "999.1.1.1"],
    ],
)
def test_an_address_counts_the_same_however_it_is_spelt(make, spellings):
    site = make(TRUSTED_PROXIES=1, LIMIT_SEND_IP="1/hour")
    answers = [outcome(site.send(headers={"X-Forwarded-For": each})) for each in spellings]
    assert answers == ["ok"] + ["rate_limited"] * (len(spellings) - 1)
    assert outcome(site.send(headers={"X-Forwarded-For": "2001:db8:0:1::1"})) == "ok"


def test_forwarding_headers_are_ignored_without_a_trusted_proxy(make, caplog):
    site = make(LIMIT_SEND_IP="1/hour")
    sends = [site.send(ip=IP, headers={"X-Forwarded-For": f"192.0.2.{n}"}) for n in range(3)]
    assert list(map(outcome, sends)) == ["ok", "rate_limited", "rate_limited"]
    assert caplog.text.count("TRUSTED_PROXIES") == 1


@pytest.mark.external
def test_loopback_is_exempt_with_one_warning_in_production(make, caplog):
    production = {"ENV": "production", "SECRET_KEY": "s", "PUBLIC_URL": "https://login.test"}
    site = make("standalone", TRUSTED_PROXIES=0, LIMIT_SEND_IP="1/hour", **production)
    assert {outcome(site.send(ip=ip)) for ip in ("127.0.0.1", "::1", "", "<local>") * 2} == {"ok"}
    assert caplog.text.count("loopback") == 1


def test_registered_and_unknown_phones_get_the_same_answers(site):
    site.with_password(PHONE)

    def answers(phone):
        no_code, sent = site.try_login(phone, code="123456"), site.send(phone)
        guess = site.try_login(phone, code=wrong(site.code(phone)))
        return list(map(without_ids, (no_code, sent, guess, site.try_login(phone, password="x"))))

    assert answers(PHONE) == answers(OTHER_PHONE)


def test_attempts_left_allows_for_the_phones_limit(on_each_store):
    site = on_each_store(LIMIT_GUESS_PHONE="6/hour")
    left = []
    for guesses in (3, 3):
        code = site.code()
        left += [site.try_login(code=wrong(code)).json["attemptsLeft"] for _ in range(guesses)]
        site.try_login(code=code)
    assert left == [4, 3, 2, 2, 1, 0]


@pytest.mark.parametrize("setting", ["LIMIT_SEND_SITE", "LIMIT_SEND_IP"])
def test_refused_repeats_never_hold_the_last_uses_of_a_shared_limit(
    on_each_store, monkeypatch, setting
):
    site = on_each_store(send_limits=True, **{"LIMIT_SEND_IP": "", setting: "55/hour"})
    send = partial(site.send, ip="203.0.113.7")
    assert outcome(send()) == "ok"
    with monkeypatch.context() as patch:  # as if all of them were still about to be refunded
        patch.setattr(site.services[Limits], "refund", lambda *_: None)
        assert {outcome(send()) for _ in range(10)} == {"rate_limited"}
    others = Counter(map(outcome, at_once(partial(send, phone) for phone in phones(54))))
    assert others == {"ok": 50, "rate_limited": 4}


def test_refused_repeats_do_not_lengthen_each_others_wait(on_each_store, monkeypatch):
    site = on_each_store(send_limits=True)
    site.send()
    monkeypatch.setattr(site.services[Limits], "refund", lambda *_: None)
    assert max(site.send().json["retryAfter"] for _ in range(10)) <= 58
