"""Aliyun Short Message Service."""

import json

from alibabacloud_dysmsapi20170525.client import Client
from alibabacloud_dysmsapi20170525.models import SendSmsRequest

from hmdp.core.settings import Settings
from hmdp.sms.aliyun_api import AliyunService, client_config
from hmdp.sms.sender import Accepted, Message
from hmdp.sms.templates import Templates

_CURES = {
    "AccessKey": "Check SMS_ALIYUN_ACCESS_KEY_ID.",
    "SignatureDoesNotMatch": "Check SMS_ALIYUN_ACCESS_KEY_SECRET.",
    "RAM_PERMISSION": "Allow the key's RAM user to call SendSms.",
    "SIGN": "Check that SMS_ALIYUN_SIGN_NAME is an approved signature.",
    "TEMPLATE": "Check that SMS_ALIYUN_TEMPLATE, or its _ABROAD, is approved with only ${code}.",
}


class AliyunSender(AliyunService):
    cures = _CURES

    def __init__(self, settings: Settings, templates: Templates) -> None:
        self._settings = settings
        self._templates = templates
        key = settings.sms_aliyun_access_key_id, settings.sms_aliyun_access_key_secret
        self._client = Client(
            client_config(*key, endpoint=settings.sms_aliyun_endpoint, timeout=settings.sms_timeout)
        )

    def send(self, message: Message) -> Accepted:
        request = SendSmsRequest(
            phone_numbers=message.phone.removeprefix("+86").removeprefix("+"),
            sign_name=self._settings.sms_aliyun_sign_name,
            template_code=self._templates.find(message.kind, message.is_mainland),
            template_param=json.dumps({"code": message.code}) if message.code else None,
        )
        body = self.call(self._client.send_sms, request)
        return Accepted(str(body.request_id), body.biz_id)


def build(settings: Settings) -> AliyunSender:
    templates = Templates(settings, "aliyun")
    needed = [f"SMS_ALIYUN_{name}" for name in ("ACCESS_KEY_ID", "ACCESS_KEY_SECRET", "SIGN_NAME")]
    settings.require("The aliyun provider", *needed, *templates.needed_settings())
    return AliyunSender(settings, templates)
