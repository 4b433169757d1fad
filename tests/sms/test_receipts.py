"""Each provider's receipts, for messages that its real SDK sent to a loopback mock."""

import hmac
import json
import logging
from base64 import b64encode
from itertools import permutations
from unittest.mock import Mock
from urllib.parse import parse_qsl

import pytest
import requests
from twilio.request_validator import RequestValidator

from hmdp.core.errors import Unavailable
from hmdp.sms.store import Deliveries
from tests import servers
from tests.providers import ACCEPTED, SETTINGS, settings_for, webhook
from tests.servers import eventually
from tests.support import API, PHONE, MockService, outcome, phones

SECRET = {"SMS_RECEIPT_SECRET": "hunter2", "PUBLIC_URL": "https://login.test"}
ANSWERS = {
    "aliyun": {"code": 0, "msg": "OK"},
    "aliyun_auth": {"code": 0, "msg": "OK"},
    "tencent": {"result": 0, "errmsg": "OK"},
    "twilio": {},
    "webhook": {"success": True},
}


def report(site, provider, delivery_id, delivered, error="30003"):
    """Post a receipt for the message that the mock accepted, as that provider words it."""
    path = f"/sms/receipts/{provider}/hunter2"
    if provider == "twilio":
        form = {"MessageSid": "req-1", "MessageStatus": "delivered" if delivered else "undelivered"}
        form |= {"To": f"+86{PHONE}", "ErrorCode": "" if delivered else error}
        signature = RequestValidator("s").compute_signature(SECRET["PUBLIC_URL"] + path, form)
        return site.post(path, data=form, headers={"X-Twilio-Signature": signature})
    if provider == "webhook":
        return site.post(path, json={"id": delivery_id, "delivered": delivered, "error": error})
    if provider == "tencent":
        status = "SUCCESS" if delivered else "FAIL"
        return site.post(path, json=[{"sid": "ref-1", "report_status": status, "errmsg": error}])
    return site.post(path, json=[{"biz_id": "ref-1", "success": delivered, "err_code": error}])


def send(site, phone=PHONE):
    return site.send(phone).json["delivery"]["id"]


@pytest.fixture
def using(make, mock):
    def build(provider, *store, **more):
        mock.reply(*ACCEPTED[provider])
        config = settings_for(provider, mock.url) | {"SMS_PROVIDERS": provider} | SECRET
        return make(*store, sender=None, **config | more)

    return build


@pytest.mark.parametrize("provider", SETTINGS)
def test_a_failure_frees_the_button_and_a_delivery_is_final(using, provider):
    site = using(provider, send_limits=True)
    delivery_id = send(site)
    assert site.delivery(delivery_id) == "sent"
    assert report(site, provider, delivery_id, False).json == ANSWERS[provider]
    assert site.delivery(delivery_id) == "failed"
    assert site.messages() == [(provider, "failed", "30003")]
    assert site.look_up()["limits"] == []
    for delivered in (True, False):
        assert report(site, provider, delivery_id, delivered).json == ANSWERS[provider]
        assert site.messages() == [(provider, "delivered", None)]


def test_order_and_repeats_make_no_difference(on_each_store, mock):
    site = on_each_store(sender=None, **webhook(mock), **SECRET)
    orders = set(permutations([True, True, False]))
    for phone, order in zip(phones(3), orders, strict=True):
        delivery_id = send(site, phone)
        for delivered in order:
            report(site, "webhook", delivery_id, delivered)
        assert site.delivery(delivery_id) == "delivered"
    [counts] = site.data(f"{API}/stats/codes", site.support_key)
    assert (counts["sent"], counts["delivered"]) == (3, 3)


@pytest.mark.parametrize("provider", ["aliyun", "webhook"])
def test_a_receipt_may_overtake_the_providers_reply(using, mock, monkeypatch, provider):
    monkeypatch.setattr("hmdp.login.codes.delivery.ANSWER_WITHIN", 0)
    site = using(provider)
    mock.hang()
    delivery_id = send(site)
    report(site, provider, delivery_id, True)
    mock.released.set()
    site.wait_for_the_outbox()
    assert site.delivery(delivery_id) == "delivered"


def test_after_a_failed_delivery_a_resend_starts_with_the_next_provider(using, mock, stack, clock):
    second = stack(MockService())
    second.reply(*ACCEPTED["twilio"])
    config = settings_for("twilio", second.url) | {"SMS_PROVIDERS": "webhook,twilio"}
    site = using("webhook", send_limits=True, **config)
    report(site, "webhook", send(site), False)
    report(site, "twilio", send(site), False)
    send(site)
    assert [provider for provider, *_ in site.messages()] == ["webhook", "twilio", "webhook"]
    callback = dict(parse_qsl(second.requests[0].body.decode()))["StatusCallback"]
    assert callback == "https://login.test/sms/receipts/twilio/hunter2"


def test_one_providers_failure_does_not_undo_anothers_send(using, mock, stack):
    second = stack(MockService())
    second.reply(*ACCEPTED["twilio"])
    config = settings_for("twilio", second.url) | {"SMS_PROVIDERS": "webhook,twilio"}
    site = using("webhook", send_limits=True, **config)
    mock.reply(504)
    delivery_id = send(site)
    report(site, "webhook", delivery_id, False)
    [message] = site.look_up()["messages"]
    assert (message["provider"], message["state"]) == ("twilio", "sent")
    assert message["others"] == [{"provider": "webhook", "state": "failed", "error": "30003"}]
    assert outcome(site.send()) == "rate_limited"


def test_only_the_provider_can_report(using, make, mock):
    site = using("twilio")
    delivery_id = send(site)
    form = {"MessageSid": "req-1", "MessageStatus": "delivered"}
    for path, status in (("twilio/wrong", 404), ("twilio/密", 404), ("tencent/hunter2", 404)):
        assert site.post(f"/sms/receipts/{path}", data=form).status_code == status
    for headers in ({}, {"X-Twilio-Signature": "forged"}):
        assert (
            site.post("/sms/receipts/twilio/hunter2", data=form, headers=headers).status_code == 403
        )
    assert site.delivery(delivery_id) == "sent"
    without_secret = make(sender=None, **webhook(mock))
    assert report(without_secret, "webhook", send(without_secret), True).status_code == 404
    for unknown in ("0" * 32, "x", "{a}"):
        assert site.get(f"/user/code/{unknown}").status_code == 404


@pytest.mark.parametrize("others", [{}, {"SMS_TWILIO_AUTH_TOKEN": ""}])
def test_a_twilio_receipt_may_be_signed_with_a_shared_key(using, caplog, others):
    keys = {f"SMS_TWILIO_{name}": "k" for name in ("API_KEY_SID", "API_KEY_SECRET")}
    site = using("twilio", SMS_TWILIO_SHARED_KEY_SECRET="shared", **keys, **others)
    delivery_id, path = send(site), "/sms/receipts/twilio/hunter2"
    signed = f"https://login.test{path}MessageSidreq-1MessageStatusdelivered"

    def post(secret, algorithm="HMAC_SHA256"):
        headers = {
            "X-Twilio-Signature": b64encode(
                hmac.digest(secret, signed.encode(), "sha256")
            ).decode(),
            "X-Twilio-Webhooks-Signature-Settings": algorithm and f"key=1,algorithm={algorithm}",
        }
        form = {"MessageSid": "req-1", "MessageStatus": "delivered"}
        return site.post(path, data=form, headers=headers).status_code

    assert {post(b"other"), post(b""), post(b"", ""), post(b"shared", "NONE")} == {403}
    assert "Check SMS_TWILIO_SHARED_KEY_SECRET" in caplog.text
    assert (post(b"shared"), site.delivery(delivery_id)) == (200, "delivered")


@pytest.mark.parametrize(
    "host", ["127.0.0.1:5000", "localhost", "[::1]", "10.0.0.7", "app1", "shop.localhost"]
)
def test_twilio_is_given_no_callback_that_it_would_refuse(using, mock, caplog, host):
    site = using("twilio", PUBLIC_URL=f"http://{host}")
    assert site.delivery(send(site)) == "sent"
    assert b"StatusCallback" not in mock.requests[0].body
    assert "Twilio cannot reach PUBLIC_URL" in caplog.text


def test_an_error_that_quotes_the_phone_or_the_code_is_not_kept(using, mock, caplog):
    site = using("webhook")
    delivery_id = send(site)
    code = json.loads(mock.requests[0].body)["code"]
    report(site, "webhook", delivery_id, False, f"\x1b{code} to {PHONE}")
    assert site.messages() == [("webhook", "failed", "\\x1b*** to ***")]
    logging.getLogger("werkzeug").warning("POST /sms/receipts/webhook/hunter2 HTTP/1.1")
    assert [text for text in (code, PHONE, "hunter2") if text in caplog.text] == []


def test_a_gateway_learns_that_its_receipts_have_the_wrong_shape(using, caplog):
    site, path = using("webhook"), "/sms/receipts/webhook/hunter2"
    delivery_id = send(site)
    misshapen = [{"id": delivery_id} | more for more in ({}, {"delivered": "no"}, {"delivered": 0})]
    for entry in misshapen:
        answer = site.post(path, json=entry)
        assert (answer.status_code, "`delivered`" in answer.json["errorMsg"]) == (400, True)
    assert site.delivery(delivery_id) == "sent"
    site.post(path, json=[*misshapen, {"id": delivery_id, "delivered": True}])
    assert site.delivery(delivery_id) == "delivered"
    assert "Ignored 3 SMS receipts" in caplog.text


def test_a_large_batch_with_strangers_and_rubbish_in_it(tmp_path, stack, mock):
    mock.reply(*ACCEPTED["aliyun"])
    config = settings_for("aliyun", mock.url) | {"SMS_PROVIDERS": "aliyun"} | SECRET
    server = stack(servers.serve(tmp_path, **config))
    delivery_id = requests.post(f"{server.url}/user/code?phone={PHONE}").json()["delivery"]["id"]

    def state():
        return requests.get(f"{server.url}/user/code/{delivery_id}").json()["data"]

    eventually(lambda: state() == {"state": "sent"})
    strangers = [{"biz_id": f"{n}^0", "success": False, "err_msg": "停机" * 20} for n in range(200)]
    rubbish = [
        None,
        7,
        [],
        {},
        {"biz_id": "ref-1", "success": "no"},
        {"biz_id": {}, "success": True},
    ]
    url = f"{server.url}/sms/receipts/aliyun/hunter2"
    assert requests.post(url, json=strangers + rubbish).json() == ANSWERS["aliyun"]
    assert state() == {"state": "sent"}
    assert "Ignored 6 SMS receipts of an unknown shape. Each needs Aliyun's" in server.log
    requests.post(url, json=[*strangers, {"biz_id": "ref-1", "success": True}])
    assert state() == {"state": "delivered"}
    assert requests.post(url, "<xml/>").status_code == 400
    assert "hunter2" not in server.log


@pytest.mark.parametrize(("fault", "status"), [(Unavailable, 503), (RuntimeError, 500)])
@pytest.mark.answers_500
def test_a_receipt_that_breaks_off_works_when_repeated(using, monkeypatch, caplog, fault, status):
    site = using("webhook", send_limits=True)
    delivery_id = send(site)
    with monkeypatch.context() as broken:
        broken.setattr(site.services[Deliveries], "read", Mock(side_effect=fault))
        assert report(site, "webhook", delivery_id, False).status_code == status
    assert "hunter2" not in caplog.text
    report(site, "webhook", delivery_id, False)
    assert outcome(site.send()) == "ok"


def test_a_codes_use_is_not_credited_to_an_earlier_codes_message(using, mock, clock):
    site = using("webhook")
    send(site)
    clock.shift(3600)
    report(site, "webhook", send(site), False)
    assert outcome(site.try_login(code=json.loads(mock.requests[-1].body)["code"])) == "ok"
    found = site.post(f"{API}/phones/lookup", site.support_key, {"phone": PHONE}).json["data"]
    assert [message.get("used") for message in found["messages"]] == [None, None]
