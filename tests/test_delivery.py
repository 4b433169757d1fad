"""Failing over between providers, and slow ones."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import requests

from hmdp.sms.outbox import SENDING_THREADS
from tests import servers
from tests.providers import ACCEPTED, settings_for, webhook
from tests.servers import eventually
from tests.support import (
    PHONE,
    MockService,
    at_once,
    log_in_over_http,
    me_over_http,
    outcome,
    phones,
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


def test_when_all_refuse_the_user_can_retry_within_bounds(make, mock, clock):
    limits = {"LIMIT_SEND_PHONE": "4/hour", "LIMIT_SEND_SITE": "2/day"}
    site = make(sender=None, send_limits=True, **webhook(mock), **limits)
    site.send()
    clock.shift(58)
    mock.reply(500)
    assert [outcome(site.send()) for _ in range(4)] == ["sms_failed"] * 3 + ["rate_limited"]
    assert outcome(site.try_login(code=json.loads(mock.requests[0].body)["code"])) == "ok"
    mock.reply(200)
    assert [outcome(site.send(phone)) for phone in phones(2)] == ["ok", "rate_limited"]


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
    assert outcome(site.send()) == "ok"
    assert outcome(site.send("13900139000")) == "sms_failed"
    assert "SMS_QUEUE_SIZE" in caplog.text
    mock.released.set()
    eventually(lambda: outcome(site.send()) == "sms_failed")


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
