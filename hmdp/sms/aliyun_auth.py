"""Aliyun's 短信认证, whose preset signatures and templates an individual may use."""

import json

from alibabacloud_dypnsapi20170525.client import Client
from alibabacloud_dypnsapi20170525.models import SendSmsVerifyCodeRequest

from hmdp.core.settings import Settings
from hmdp.sms.aliyun_api import AliyunService, client_config
from hmdp.sms.sender import Accepted, Message

_PRESETS = "Copy SMS_ALIYUN_AUTH_SIGN_NAME and SMS_ALIYUN_AUTH_TEMPLATE from the console's presets."
_PERMISSION = "Allow the key's RAM user to call dypns:SendSmsVerifyCode."
_CURES = {
    "AccessKey": "Check SMS_ALIYUN_AUTH_ACCESS_KEY_ID.",
    "SignatureDoesNotMatch": "Check SMS_ALIYUN_AUTH_ACCESS_KEY_SECRET.",
    "Permission": _PERMISSION,
    "RAM_PERMISSION": _PERMISSION,
    "SIGN": _PRESETS,
    "TEMPLATE": _PRESETS,
    "INVALID_PARAMETERS": _PRESETS,
}


class AliyunAuthSender(AliyunService):
    cures = _CURES

    def __init__(self, settings: Settings, key_id: str, key_secret: str) -> None:
        self._settings = settings
        endpoint, timeout = settings.sms_aliyun_auth_endpoint, settings.sms_timeout
        self._client = Client(client_config(key_id, key_secret, endpoint=endpoint, timeout=timeout))

    def send(self, message: Message) -> Accepted:
        settings = self._settings
        request = SendSmsVerifyCodeRequest(
            phone_number=message.phone.removeprefix("+86"),
            sign_name=settings.sms_aliyun_auth_sign_name,
            template_code=settings.sms_aliyun_auth_template,
            # Given "##code##", the service would make up a code that only it can check.
            template_param=json.dumps({"code": message.code, "min": str(settings.code_minutes)}),
        )
        body = self.call(self._client.send_sms_verify_code, request)
        return Accepted(str(body.request_id), body.model and body.model.biz_id)


def build(settings: Settings) -> AliyunAuthSender:
    shares_key = settings.sms_aliyun_access_key_id and not settings.sms_aliyun_auth_access_key_id
    prefix = "SMS_ALIYUN" if shares_key else "SMS_ALIYUN_AUTH"
    key = [f"{prefix}_ACCESS_KEY_ID", f"{prefix}_ACCESS_KEY_SECRET"]
    settings.require("The aliyun_auth provider", *key, "SMS_ALIYUN_AUTH_SIGN_NAME")
    return AliyunAuthSender(settings, *(getattr(settings, name.lower()) for name in key))
