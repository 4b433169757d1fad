"""Failing over between providers, and slow ones."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest
import requests

from hmdp import log_in, users
from hmdp.client import Client, HmdpError
from hmdp.sms.outbox import SENDING_THREADS
from tests import servers
from tests.providers import ACCEPTED, settings_for, webhook
from tests.servers import eventually
from tests.support import (
    DEVICE,
    PHONE,
    Inbox,
    MockService,
    at_once,
    log_in_over_http,
    me_over_http,
    outcome,
    phones,
    wrong,
)


@pytest.fixture
def pair(make, mock, stack):
    second = stack(MockService())
    second.reply(*ACCEPTED["twilio"])
    config = webhook(mock) | settings_for("twilio", second.url) | {"SMS_TIMEOUT": 0.3}
    return make(sender=None, **config | {"SMS_PROVIDERS": "webhook,twilio"}), second


@pytest.mark.parametrize("fault", ["refuses", "hangs"])
def test_the_next_provider_gets_the_same_code(pair, mock, fault):
    site, second = pair
    mock.reply(503)
    if fault == "hangs":
        mock.hang()
    assert outcome(site.send()) == "ok"
    [request] = eventually(lambda: second.requests)
    assert json.loads(mock.requests[0].body)["code"] in request.body.decode()


@pytest.mark.parametrize("verdict", ["invalid_phone", "rate_limited"])
def test_a_verdict_on_the_number_does_not_fail_over(pair, mock, verdict):
    site, second = pair
    mock.reply(400, **{"X-Hmdp-Error": verdict})
    assert outcome(site.send()) == verdict
    assert second.requests == []
    assert site.messages() == [("webhook", "failed", f"http_400:{verdict}")]


def test_refusals_spend_none_of_the_phones_budget_and_are_bounded(on_each_store, mock, clock):
    limits = {"LIMIT_SEND_PHONE": "2/hour", "LIMIT_SEND_SITE": "2/day"}
    site = on_each_store(sender=None, send_limits=True, **webhook(mock), **limits)
    site.send()
    clock.shift(58)
    mock.reply(500)
    answers = [site.send() for _ in range(11)]
    assert list(map(outcome, answers)) == ["sms_failed"] * 10 + ["rate_limited"]
    assert (answers[0].json["delivery"]["state"], answers[-1].json["retryAfter"]) == ("failed", 60)
    assert outcome(site.try_login(code=json.loads(mock.requests[0].body)["code"])) == "ok"
    mock.reply(200)
    clock.shift(60)
    assert [outcome(site.send(phone)) for phone in (PHONE, *phones(1))] == ["ok", "rate_limited"]


def test_refused_sends_buy_no_more_guesses_than_real_ones(make, mock, clock):
    site = make(sender=None, send_limits=True, **webhook(mock))
    mock.reply(500)
    answers = []
    for _ in range(14):
        site.send()
        code = json.loads(mock.requests[-1].body)["code"]
        answers += [outcome(site.try_login(code=wrong(code))) for _ in range(5)]
        clock.shift(1801)
    assert answers == ["wrong_code"] * 55 + ["rate_limited"] * 15


def test_the_sdk_names_the_delivery_of_a_send_that_raised(make, stack, mock):
    mock.reply(504)
    answer = make(sender=None, **webhook(mock)).send()
    mock.reply(answer.status_code, answer.text)
    with pytest.raises(HmdpError, match="sms_failed") as raised:
        stack(Client(mock.url)).send_code(PHONE)
    assert raised.value.state == "unknown"
    assert raised.value.delivery_id == answer.json["delivery"]["id"]


def test_refusals_still_count_against_the_address(make, mock):
    site = make(sender=None, LIMIT_SEND_IP="2/hour", **webhook(mock))
    mock.reply(500)
    answers = [outcome(site.send(phone, ip="203.0.113.7")) for phone in phones(3)]
    assert answers == ["sms_failed", "sms_failed", "rate_limited"]


def test_a_known_device_gets_past_a_providers_limit_for_its_number(pair, mock):
    site, second = pair
    site.send()
    response = site.try_login(code=json.loads(mock.requests[0].body)["code"])
    mock.reply(429, **{"X-Hmdp-Error": "rate_limited"})
    assert [outcome(site.send()) for _ in range(2)] == ["rate_limited"] * 2
    assert second.requests == []
    assert outcome(site.send(headers={DEVICE: response.headers[DEVICE]})) == "ok"
    assert len(second.requests) == 1


@pytest.mark.parametrize("provider", ["aliyun", "aliyun_auth"])
def test_a_resend_just_inside_aliyuns_minute_is_held(make, mock, clock, monkeypatch, provider):
    holds = []
    monkeypatch.setattr("hmdp.sms.outbox.time", SimpleNamespace(sleep=holds.append))
    mock.reply(*ACCEPTED[provider])
    config = settings_for(provider, mock.url)
    site = make(sender=None, send_limits=True, SMS_PROVIDERS=provider, **config)
    states = []
    for seconds in (58, 61, 0):
        states.append(site.send().json["delivery"]["state"])
        site.wait_for_the_outbox()
        clock.shift(seconds)
    assert holds == [0, pytest.approx(2.5, abs=0.01), 0]
    assert states == ["sent", "sending", "sent"]
    assert len(mock.requests) == 3


def test_a_hold_does_not_show_who_has_an_account(make, mock, clock, monkeypatch):
    monkeypatch.setattr("hmdp.sms.outbox.time", SimpleNamespace(sleep=lambda _: None))
    mock.reply(*ACCEPTED["aliyun"])
    config = settings_for("aliyun", mock.url) | {"SMS_PROVIDERS": "aliyun", "SIGN_UP": "closed"}
    site, (member, *both) = make(sender=None, **config), phones(3)
    with site.app.app_context():
        users.create(both[0])
        session = {"Authorization": log_in(users.create(member).id, "test")}
    for phone in both:
        site.send(phone)
    site.wait_for_the_outbox()
    clock.shift(58)
    states = [site.send(phone, headers=session).json["delivery"]["state"] for phone in both]
    assert states == ["sending", "sending"]


def test_senders_that_never_return_do_not_stop_the_others(make):
    stuck, release = phones(SENDING_THREADS), threading.Event()

    class Endless(Inbox):
        def send(self, message):
            release.wait(30) if message.phone[3:] in stuck else super().send(message)

    site = make(sender=Endless, SMS_TIMEOUT=0.1)
    at_once(partial(site.send, phone) for phone in stuck)
    site.send()
    eventually(lambda: site.inbox.to(PHONE), 5)
    release.set()


def test_the_delivery_of_a_worker_that_died_becomes_unknown(
    make, tmp_path, stack, standalone, mock, clock
):
    site = make("standalone")
    server = stack(servers.serve(tmp_path, REDIS_URL=standalone.url, **webhook(mock)))
    mock.hang()
    delivery = requests.post(f"{server.url}/user/code?phone={PHONE}").json()["delivery"]
    server.kill()
    assert delivery["state"] == site.delivery(delivery["id"]) == "sending"
    clock.shift(60)
    assert site.delivery(delivery["id"]) == "unknown"
    assert site.messages() == [("webhook", "unknown", "unreported")]


def test_a_senders_own_exception_is_not_logged(make, caplog):
    class Careless:
        def send(self, message):
            raise RuntimeError(f"{message.phone} {message.code}")

    site = make(sender=Careless)
    assert outcome(site.send()) == "sms_failed"
    assert "RuntimeError" in caplog.text
    assert PHONE not in caplog.text
    assert site.redis.get(f"login:code:{PHONE}") not in caplog.text


def test_a_late_refusal_lifts_the_cooldown_and_the_queue_is_bounded(make, mock, caplog):
    site = make(sender=None, send_limits=True, SMS_QUEUE_SIZE=1, **webhook(mock))
    mock.reply(500)
    mock.hang()
    delivery = site.send().json["delivery"]
    assert delivery["state"] == site.delivery(delivery["id"]) == "sending"
    assert outcome(site.send("13900139000")) == "sms_failed"
    assert "SMS_QUEUE_SIZE" in caplog.text
    mock.released.set()
    eventually(lambda: site.delivery(delivery["id"]) == "failed")
    assert outcome(site.send()) == "sms_failed"
    assert site.messages("13900139000") == [("", "failed", "queue_full")]


def test_a_hung_provider_holds_nobody_up_and_sigterm_drains_the_queue(
    tmp_path, stack, standalone, mock
):
    standalone.client.flushall()
    with servers.serve(tmp_path, REDIS_URL=standalone.url) as console:
        token = log_in_over_http(console)
    server = stack(
        servers.serve(tmp_path, REDIS_URL=standalone.url, SMS_TIMEOUT=30, **webhook(mock))
    )
    mock.hang()
    with ThreadPoolExecutor(20) as threads:
        url = f"{server.url}/user/code?phone="
        sends = [threads.submit(requests.post, url + phone) for phone in phones(20)]
        eventually(lambda: mock.requests)
        check = me_over_http(server, token)
        assert outcome(check) == "ok"
        assert check.elapsed.total_seconds() < 0.5
        eventually(lambda: len(standalone.client.keys("login:code:*")) == 20)
        server.process.terminate()  # while some requests still wait on the provider
    assert {outcome(send.result()) for send in sends} == {"ok"}
    assert max(send.result().elapsed.total_seconds() for send in sends) < 1.8

    time.sleep(0.5)  # room for a server that would not wait to exit
    assert len(mock.requests) < 20
    mock.released.set()
    assert server.process.wait(30) == 0
    assert len(mock.requests) == server.log.count("sms accepted") == 20


def test_a_code_that_expires_in_the_queue_is_not_sent(make, mock, clock, caplog):
    site = make(sender=None, SMS_TIMEOUT=30, **webhook(mock))
    mock.hang()
    at_once(partial(site.send, phone) for phone in phones(SENDING_THREADS + 1))
    clock.shift(121)
    mock.released.set()
    eventually(lambda: "expired in the SMS queue" in caplog.text)
    assert len(mock.requests) == SENDING_THREADS
