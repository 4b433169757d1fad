"""Aliyun Short Message Service."""

import json
from functools import partial
from urllib.parse import urlsplit

from alibabacloud_dysmsapi20170525.client import Client
from alibabacloud_dysmsapi20170525.models import SendSmsRequest
from alibabacloud_tea_openapi.models import Config

from hmdp.settings import Settings
from hmdp.sms.sender import Message, Verdict, malformed_reply, refusal, transport_error
from hmdp.sms.templates import Templates

_VERDICTS = {
    "isv.MOBILE_NUMBER_ILLEGAL": Verdict.INVALID_NUMBER,
    "isv.BUSINESS_LIMIT_CONTROL": Verdict.NUMBER_LIMITED,
}
# By a word in the error code.
_CURES = {
    "AccessKey": "Check SMS_ALIYUN_ACCESS_KEY_ID.",
    "SignatureDoesNotMatch": "Check SMS_ALIYUN_ACCESS_KEY_SECRET.",
    "RAM_PERMISSION": "Allow the key's RAM user to call SendSms.",
    "SIGN": "Check that SMS_ALIYUN_SIGN_NAME is an approved signature.",
    "TEMPLATE": "Check that SMS_ALIYUN_TEMPLATE, or its _ABROAD, is approved with only ${code}.",
    "AMOUNT_NOT_ENOUGH": "Top up the account.",
    "OUT_OF_SERVICE": "Top up the account.",
}
_refusal = partial(refusal, _VERDICTS, _CURES)


class AliyunSender:
    def __init__(self, settings: Settings, templates: Templates) -> None:
        self._settings = settings
        self._templates = templates
        endpoint = urlsplit(settings.sms_aliyun_endpoint)
        timeout_ms = int(settings.sms_timeout * 1000)
        self._client = Client(
            Config(
                access_key_id=settings.sms_aliyun_access_key_id,
                access_key_secret=settings.sms_aliyun_access_key_secret,
                endpoint=endpoint.netloc,
                protocol=endpoint.scheme,
                connect_timeout=timeout_ms,
                read_timeout=timeout_ms,
            )
        )

    def send(self, message: Message) -> str | None:
        request = SendSmsRequest(
            phone_numbers=message.phone.removeprefix("+86").removeprefix("+"),
            sign_name=self._settings.sms_aliyun_sign_name,
            template_code=self._templates.find(message.kind, message.is_mainland),
            template_param=json.dumps({"code": message.code}) if message.code else None,
        )
        try:
            body = self._client.send_sms(request).body
        except Exception as error:
            # `from None`: the SDK's exceptions quote the request's URL, code and all.
            if getattr(error, "status_code", None) and (code := getattr(error, "code", None)):
                raise _refusal(code, getattr(error, "request_id", None)) from None
            raise transport_error(error) from None
        if not body or not body.code:
            raise malformed_reply()
        if body.code != "OK":
            raise _refusal(body.code, body.request_id)
        return str(body.request_id)


def build(settings: Settings) -> AliyunSender:
    templates = Templates(settings, "aliyun")
    needed = [f"SMS_ALIYUN_{name}" for name in ("ACCESS_KEY_ID", "ACCESS_KEY_SECRET", "SIGN_NAME")]
    settings.require("The aliyun provider", *needed, *templates.needed_settings())
    return AliyunSender(settings, templates)
