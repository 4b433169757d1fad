"""Each provider's real SDK against a loopback mock of its service."""

import base64
import hmac
import json
import logging
import sys
from urllib.parse import parse_qsl, urlsplit

import pytest

from hmdp.core.settings import SettingsError
from tests.providers import ACCEPTED, QUOTE, SETTINGS, aliyun, settings_for, tencent, twilio
from tests.servers import eventually, free_port
from tests.support import PHONE, MockService, keys_but_refusals, outcome

TENCENT_AUTH = {"Error": {"Code": "AuthFailure.SecretIdNotFound", "Message": QUOTE}}
each_provider = pytest.mark.parametrize("provider", SETTINGS)
with_templates = pytest.mark.parametrize("provider", ["aliyun", "tencent"])


@pytest.fixture
def using(make, mock, caplog):
    caplog.set_level(logging.DEBUG)
    sites = []

    def build(provider, url=None, **more):
        mock.reply(*ACCEPTED[provider])
        config = settings_for(provider, url or mock.url) | {"SMS_PROVIDERS": provider} | more
        sites.append(make(sender=None, **config))
        return sites[-1]

    yield build
    logged = "\n".join(map(caplog.handler.format, caplog.get_records("call")))
    for secret in (PHONE, *(pending_code(site) for site in sites)):
        assert not secret or secret not in logged


def pending_code(site, phone=PHONE):
    return site.redis.get(f"login:code:{phone}")


def test_aliyun_request(using, mock):
    site = using("aliyun", REGIONS="CN,HK", SMS_ALIYUN_TEMPLATE_ABROAD="T2")
    site.send()
    site.send("+85291234567")
    home, abroad = (dict(parse_qsl(urlsplit(each.path).query)) for each in mock.requests)
    assert json.loads(home.pop("TemplateParam")) == {"code": pending_code(site)}
    assert home == {"PhoneNumbers": PHONE, "SignName": "签", "TemplateCode": "T1"}
    assert (abroad["PhoneNumbers"], abroad["TemplateCode"]) == ("85291234567", "T2")
    assert "Credential=id" in mock.requests[0].headers["Authorization"]


def test_aliyun_auth_request(using, mock, caplog):
    own_key = {f"SMS_ALIYUN_AUTH_ACCESS_KEY_{part}": "" for part in ("ID", "SECRET")}
    shared_key = {"SMS_ALIYUN_ACCESS_KEY_ID": "shared", "SMS_ALIYUN_ACCESS_KEY_SECRET": "s"}
    site = using("aliyun_auth", REGIONS="CN,HK", NEW_IP_ALERT=True, **own_key, **shared_key)
    assert [outcome(site.send(phone)) for phone in (PHONE, "+85291234567")] == ["ok", "sms_failed"]
    [request] = mock.requests
    query = dict(parse_qsl(urlsplit(request.path).query))
    assert json.loads(query.pop("TemplateParam")) == {"code": pending_code(site), "min": "2"}
    assert query == {"PhoneNumber": PHONE, "SignName": "签", "TemplateCode": "100001"}
    assert request.headers["x-acs-action"] == "SendSmsVerifyCode"
    assert "Credential=shared" in request.headers["Authorization"]
    assert "send codes to HK" in caplog.text
    assert "send alerts to CN" in caplog.text


def test_tencent_request(using, mock):
    site = using("tencent", SMS_TENCENT_TEMPLATE_PARAMS="code,minutes")
    site.send()
    [request] = mock.requests
    assert {name: value for name, value in json.loads(request.body).items() if value} == {
        "PhoneNumberSet": [f"+86{PHONE}"],
        "SmsSdkAppId": "1400",
        "SignName": "签",
        "TemplateId": "T1",
        "TemplateParamSet": [pending_code(site), "2"],
    }
    assert "Credential=id/" in request.headers["Authorization"]


@pytest.mark.parametrize(
    ("sender", "field"), [("+15005550006", "From"), ("MG1", "MessagingServiceSid")]
)
def test_twilio_request(using, mock, sender, field):
    site = using("twilio", SMS_TWILIO_FROM=sender)
    site.send()
    [request] = mock.requests
    form = dict(parse_qsl(request.body.decode()))
    assert pending_code(site) in form.pop("Body")
    assert form == {"To": f"+86{PHONE}", field: sender, "ValidityPeriod": "120"}
    assert request.path == "/2010-04-01/Accounts/AC1/Messages.json"
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"AC1:s").decode()


def test_twilio_takes_an_api_key(using, mock):
    key = {"SMS_TWILIO_AUTH_TOKEN": "", "SMS_TWILIO_API_KEY_SID": "SK1"}
    with pytest.raises(SettingsError, match="SMS_TWILIO_API_KEY_SECRET"):
        using("twilio", **key)
    using("twilio", **key, SMS_TWILIO_API_KEY_SECRET="k").send()
    [request] = mock.requests
    assert request.path == "/2010-04-01/Accounts/AC1/Messages.json"
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"SK1:k").decode()


def test_the_origin_bound_line(using, mock):
    with pytest.raises(SettingsError, match="PUBLIC_URL"):
        using("webhook", SMS_ORIGIN_BOUND=True)
    site = using("webhook", SMS_ORIGIN_BOUND=True, PUBLIC_URL="https://login.test:8443/account")
    site.send()
    text = json.loads(mock.requests[0].body)["text"]
    assert text.endswith(f"\n\n@login.test #{pending_code(site)}")


def test_webhook_request(using, mock):
    site = using("webhook")
    delivery = site.send().json["delivery"]
    [request] = mock.requests
    body = json.loads(request.body)
    assert body.pop("id") == delivery["id"]
    assert pending_code(site) in body.pop("text")
    assert body == {"phone": f"+86{PHONE}", "kind": "code", "code": pending_code(site)}
    signed = request.headers["X-Hmdp-Timestamp"].encode() + b"." + request.body
    assert (
        request.headers["X-Hmdp-Signature"] == "sha256=" + hmac.digest(b"s", signed, "sha256").hex()
    )


@with_templates
def test_alerts_use_their_own_template(using, mock, provider):
    with pytest.raises(SettingsError, match="ALERT_TEMPLATE"):
        using(provider, NEW_IP_ALERT=True)
    site = using(provider, NEW_IP_ALERT=True, **{f"SMS_{provider.upper()}_ALERT_TEMPLATE": "ALERT"})
    for ip in ("203.0.113.7", "198.51.100.9"):
        site.send()
        site.try_login(code=pending_code(site), ip=ip)
    [alert] = eventually(lambda: mock.requests[2:])
    assert "ALERT" in alert.path + alert.body.decode()


@each_provider
def test_acceptance(using, provider, caplog):
    assert outcome(using(provider).send()) == "ok"
    assert f"sms accepted: provider={provider} phone=138****8000" in caplog.text
    assert provider == "webhook" or "request_id=req-1" in caplog.text


@pytest.mark.parametrize(
    ("provider", "reply", "logged", "expected"),
    [
        (
            "aliyun",
            aliyun("isv.AMOUNT_NOT_ENOUGH"),
            "AMOUNT_NOT_ENOUGH request_id=req-1",
            "refused",
        ),
        (
            "aliyun",
            aliyun("InvalidAccessKeyId.NotFound", 404),
            "NotFound request_id=req-1",
            "refused",
        ),
        ("aliyun", aliyun("isv.MOBILE_NUMBER_ILLEGAL"), "ILLEGAL", "invalid_number"),
        ("aliyun", aliyun("isv.BUSINESS_LIMIT_CONTROL"), "LIMIT_CONTROL", "number_limited"),
        ("tencent", tencent("LimitExceeded.AppDailyLimit"), "Limit request_id=req-1", "refused"),
        (
            "tencent",
            (200, {"Response": TENCENT_AUTH | {"RequestId": "r"}}),
            "AuthFailure",
            "refused",
        ),
        ("tencent", tencent("InvalidParameterValue.IncorrectPhoneNumber"), "Inc", "invalid_number"),
        ("tencent", tencent("LimitExceeded.PhoneNumberDailyLimit"), "Daily", "number_limited"),
        ("twilio", twilio(20003, 401), "20003", "refused"),
        (
            "twilio",
            (201, {"sid": "SM1", "status": "failed", "error_code": 30006}),
            "30006",
            "refused",
        ),
        ("twilio", twilio(21211), "21211", "invalid_number"),
        ("twilio", twilio(14107), "14107", "number_limited"),
        ("twilio", twilio(21268), "21268", "invalid_number"),
        ("aliyun_auth", aliyun("MOBILE_NUMBER_ILLEGAL", 400), "ILLEGAL", "invalid_number"),
        ("aliyun_auth", aliyun("biz.FREQUENCY"), "FREQUENCY", "number_limited"),
        ("aliyun_auth", aliyun("InternalError", 500), "InternalError", "unknown"),
        ("aliyun", aliyun("ServiceUnavailable", 503), "ServiceUnavailable", "unknown"),
        ("aliyun", aliyun("isp.SYSTEM_ERROR"), "SYSTEM_ERROR", "unknown"),
        ("tencent", tencent("InternalError.OtherError"), "OtherError", "unknown"),
        ("twilio", twilio(20500, 500), "20500", "unknown"),
        ("webhook", (500, QUOTE), "http_500", "refused"),
        ("webhook", (302, ""), "http_302", "refused"),
    ],
)
def test_refusals(using, mock, caplog, provider, reply, logged, expected):
    site = using(provider)
    mock.reply(*reply)
    errors = {"invalid_number": "invalid_phone", "number_limited": "rate_limited"}
    assert outcome(site.send()) == errors.get(expected, "sms_failed")
    assert f"sms {expected}: provider={provider}" in caplog.text
    assert logged in caplog.text
    assert len(mock.requests) == 1


@pytest.mark.parametrize("provider", ["aliyun", "aliyun_auth", "tencent", "twilio"])
@pytest.mark.parametrize("body", ["<html>a proxy's page</html>", "{}", "[]", ""])
def test_a_malformed_reply_is_no_acceptance(using, mock, caplog, provider, body):
    site = using(provider)
    mock.reply(200, body)
    assert outcome(site.send()) == "sms_failed"
    assert "error=malformed_reply" in caplog.text


def test_a_webhook_reply_that_is_not_http_is_no_acceptance(using, mock, caplog):
    site = using("webhook")
    mock.reply(42)
    assert outcome(site.send()) == "sms_failed"
    assert "error=malformed_reply" in caplog.text


@each_provider
def test_a_refused_connection_is_a_clear_refusal(using, caplog, provider):
    assert outcome(using(provider, f"http://127.0.0.1:{free_port()}").send()) == "sms_failed"
    assert f"sms refused: provider={provider} phone=138****8000 error=unreachable" in caplog.text


@each_provider
def test_after_a_timeout_the_code_stays_valid_and_charged(using, mock, caplog, provider):
    site = using(provider, SMS_TIMEOUT=0.2, LIMIT_SEND_SITE="1/day")
    mock.hang()
    site.send()
    eventually(lambda: f"sms unknown: provider={provider}" in caplog.text)
    assert "error=timeout" in caplog.text
    assert outcome(site.send()) == "rate_limited"
    assert len(mock.requests) == 1
    assert outcome(site.try_login(code=pending_code(site))) == "ok"


@each_provider
@pytest.mark.parametrize("part", ["headers", "body"])
def test_a_reply_that_drips_is_cut_off(using, mock, provider, part):
    site = using(provider, SMS_TIMEOUT=0.15)
    mock.drips = part
    delivery = site.send().json["delivery"]
    eventually(lambda: site.delivery(delivery["id"]) == "unknown", 5)
    assert eventually(lambda: mock.hang_ups, 5) == [part]


@each_provider
def test_a_missing_setting_is_named(using, provider):
    for name in SETTINGS[provider]:
        setting = f"SMS_{provider.upper()}_{name}"
        with pytest.raises(SettingsError, match=setting):
            using(provider, **{setting: ""})


def test_a_missing_extra_is_named(using, monkeypatch):
    monkeypatch.delitem(sys.modules, "hmdp.sms.twilio", raising=False)
    monkeypatch.setitem(sys.modules, "twilio.rest", None)
    with pytest.raises(SettingsError, match=r"hmdp\[twilio\]"):
        using("twilio")


def test_sms_test_prints_each_verdict_and_its_cure(using, mock):
    site = using("aliyun", SMS_PROVIDERS="aliyun,webhook", **settings_for("webhook", mock.url))
    assert site.command("sms", "test", PHONE).exit_code == 0
    mock.reply(*aliyun("isv.SMS_SIGNATURE_ILLEGAL"))
    result = site.command("sms", "test", PHONE)
    assert result.exit_code == 1
    refused, accepted = result.stdout.splitlines()
    assert "SMS_ALIYUN_SIGN_NAME" in refused
    assert accepted == "webhook: accepted"


@pytest.mark.parametrize(
    ("provider", "cures"),
    [
        (
            "aliyun",
            {
                "daily limit": aliyun("isv.DAY_LIMIT_CONTROL"),
                "allow-list": aliyun("InvalidAccessKeyId.AccessPolicyDenied", 400),
                "Top it up": aliyun("isv.OUT_OF_SERVICE"),
                "not opened": aliyun("isv.PRODUCT_UN_SUBSCRIPT"),
            },
        ),
        ("aliyun_auth", {"not opened": aliyun("FUNCTION_NOT_OPENED", 400)}),
        (
            "tencent",
            {
                "daily limit": tencent("LimitExceeded.AppDailyLimit"),
                "allow-list": tencent("UnauthorizedOperation.RequestIpNotInWhitelist"),
                "arrears": tencent("UnauthorizedOperation.ServiceSuspendDueToArrears"),
                "Open the SMS service": tencent("InvalidParameterValue.SdkAppIdNotExist"),
            },
        ),
        ("twilio", {"daily limit": twilio(63038, 429), "unpaid": twilio(20005, 403)}),
    ],
)
def test_sms_test_names_what_is_wrong_with_an_account(using, mock, provider, cures):
    site = using(provider)
    for cure, reply in cures.items():
        mock.reply(*reply)
        assert cure in site.command("sms", "test", PHONE).stdout


@each_provider
def test_a_proxys_504_stays_charged(using, mock, provider):
    site = using(provider, LIMIT_SEND_SITE="1/day")
    mock.reply(504, "<html>Gateway Timeout</html>")
    assert [outcome(site.send()) for _ in range(2)] == ["sms_failed", "rate_limited"]


CHICAGO = "+13125550123"  # without its "+", also a mobile number in China


@with_templates
def test_a_number_abroad_never_gets_the_mainland_template(using, mock, caplog, provider):
    site = using(provider, REGIONS="CN,US,HK")
    setting = f"SMS_{provider.upper()}_TEMPLATE_ABROAD"
    assert f"send codes to US, HK, which REGIONS lists. Set {setting} " in caplog.text
    refused = site.send("+1 312 555 0123", headers={"Accept-Language": "en"}).json
    assert refused["errorCode"] == "sms_failed"
    assert "country or region" in refused["errorMsg"]
    assert keys_but_refusals(site) == []
    for command in (("sms", "test", CHICAGO), ("doctor",)):
        result = site.command(*command)
        assert result.exit_code == 1
        assert setting in result.stdout
    assert mock.requests == []
    assert outcome(site.send()) == "ok"


def test_aliyuns_mainland_template_is_not_taken_for_abroad_under_either_name(using, mock, caplog):
    site = using("aliyun", REGIONS="CN,US", SMS_ALIYUN_TEMPLATE_ABROAD="T1")
    assert outcome(site.send(CHICAGO)) == "sms_failed"
    assert mock.requests == []
    assert "send codes to US" in caplog.text


@with_templates
def test_the_next_provider_takes_what_one_is_not_set_up_for(using, mock, stack, caplog, provider):
    gateway = stack(MockService())
    more = settings_for("webhook", gateway.url) | {"SMS_PROVIDERS": f"{provider},webhook"}
    site = using(provider, REGIONS="CN,US", **more)
    assert outcome(site.send(CHICAGO)) == "ok"
    assert json.loads(eventually(lambda: gateway.requests)[0].body)["phone"] == CHICAGO
    assert site.command("sms", "test", CHICAGO).exit_code == 0
    assert mock.requests == []
    assert "No SMS provider" not in caplog.text


@with_templates
def test_a_provider_may_serve_abroad_alone(using, mock, caplog, provider):
    template = f"SMS_{provider.upper()}_TEMPLATE"
    site = using(provider, REGIONS="CN,US", **{template: "", f"{template}_ABROAD": "T2"})
    assert "send codes to CN" in caplog.text
    assert [outcome(site.send(phone)) for phone in (PHONE, CHICAGO)] == ["sms_failed", "ok"]
    [request] = eventually(lambda: mock.requests)
    assert "T2" in request.path + request.body.decode()


@with_templates
def test_an_alert_abroad_never_gets_the_mainland_template(using, mock, caplog, provider):
    prefix = f"SMS_{provider.upper()}"
    templates = {f"{prefix}_TEMPLATE_ABROAD": "T2", f"{prefix}_ALERT_TEMPLATE": "ALERT"}
    site = using(provider, REGIONS="CN,US", NEW_IP_ALERT=True, **templates)
    assert f"send alerts to US, which REGIONS lists. Set {prefix}_ALERT_TEMPLATE_AB" in caplog.text
    for ip in ("203.0.113.7", "198.51.100.9"):
        site.send(CHICAGO)
        assert outcome(site.try_login(CHICAGO, code=pending_code(site, CHICAGO), ip=ip)) == "ok"
    site.wait_for_the_outbox()
    assert len(mock.requests) == 2  # the two codes
