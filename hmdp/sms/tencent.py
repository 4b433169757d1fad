"""Tencent Cloud SMS."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from tencentcloud.common.credential import Credential
from tencentcloud.common.profile.client_profile import ClientProfile
from tencentcloud.common.profile.http_profile import HttpProfile
from tencentcloud.sms.v20210111.models import SendSmsRequest
from tencentcloud.sms.v20210111.sms_client import SmsClient

from hmdp.core.settings import Settings
from hmdp.sms import error_codes
from hmdp.sms.receipts import Callback, Receipt, json_receipts, receipt
from hmdp.sms.sender import Accepted, Message, malformed_reply, refusal, transport_error
from hmdp.sms.templates import Templates

# By a word in the error code.
_CURES = {
    "RequestIpNotInWhitelist": "Add this server's IP address to the allow-list in the console.",
    "Arrears": "The account is in arrears. Pay its bill.",
    "SdkAppIdIsDisabled": "The SMS application is disabled. Enable it in the console.",
    "RequestTimeException": "Check this machine's clock.",
    "AuthFailure": "Check SMS_TENCENT_SECRET_ID, SMS_TENCENT_SECRET_KEY and this machine's clock.",
    "SdkAppId": "Open the SMS service, create an application, and check SMS_TENCENT_APP_ID.",
    "Signature": "Check that SMS_TENCENT_SIGN_NAME is an approved signature.",
    "Template": "Check SMS_TENCENT_TEMPLATE, or its _ABROAD, against SMS_TENCENT_TEMPLATE_PARAMS.",
    "InsufficientBalance": "Buy another SMS package.",
    "RegionInBlacklist": "Allow that country in the application's settings in the console.",
    "LimitExceeded.App": "The application's daily limit is spent. Raise it in the console.",
    "LimitExceeded.DailyLimit": "The daily limit for abroad is spent. Ask Tencent to raise it.",
}
_refusal = partial(refusal, error_codes.TENCENT, _CURES)


class TencentSender:
    receipt_answer: Mapping[str, Any] = {"result": 0, "errmsg": "OK"}

    def __init__(self, settings: Settings, templates: Templates) -> None:
        logging.getLogger("tencentcloud_sdk_common").disabled = True  # it logs whole requests
        self._settings = settings
        self._templates = templates
        endpoint = urlsplit(settings.sms_tencent_endpoint)
        http = HttpProfile(
            protocol=endpoint.scheme, endpoint=endpoint.netloc, reqTimeout=settings.sms_timeout
        )
        self._client = SmsClient(
            Credential(settings.sms_tencent_secret_id, settings.sms_tencent_secret_key),
            settings.sms_tencent_region,
            ClientProfile(httpProfile=http),
        )

    def send(self, message: Message) -> Accepted:
        try:
            response = self._client.SendSms(self._request(message))
        except Exception as error:
            if request_id := getattr(error, "requestId", None):
                raise _refusal(getattr(error, "code", ""), request_id) from None
            raise transport_error(error) from None
        if not response.SendStatusSet or not (code := response.SendStatusSet[0].Code):
            raise malformed_reply()
        if code != "Ok":
            raise _refusal(code, response.RequestId)
        return Accepted(str(response.RequestId), response.SendStatusSet[0].SerialNo)

    def read_receipts(self, callback: Callback) -> list[Receipt]:
        needs = "Tencent's `sid`, and `report_status` as SUCCESS or FAIL"
        return list(filter(None, json_receipts(callback, _receipt, needs=needs)))

    def _request(self, message: Message) -> SendSmsRequest:
        settings = self._settings
        values = {"code": message.code, "minutes": str(settings.code_minutes)}
        request = SendSmsRequest()
        request.PhoneNumberSet = [message.phone]
        request.SmsSdkAppId = settings.sms_tencent_app_id
        request.TemplateId = self._templates.find(message.kind, message.is_mainland)
        if message.is_mainland:  # a mainland signature is not approved for messages abroad
            request.SignName = settings.sms_tencent_sign_name
        if message.code:
            request.TemplateParamSet = [
                values[name] for name in settings.sms_tencent_template_params
            ]
        return request


def _receipt(entry: dict[str, Any]) -> Receipt | None:
    if entry.get("sid") and entry.get("report_status") in ("SUCCESS", "FAIL"):
        return receipt(entry["sid"], entry["report_status"] == "SUCCESS", entry.get("errmsg"))
    return None


def build(settings: Settings) -> TencentSender:
    templates = Templates(settings, "tencent")
    needed = [f"SMS_TENCENT_{name}" for name in ("SECRET_ID", "SECRET_KEY", "APP_ID")]
    if not templates.are_for_abroad_only:
        needed.append("SMS_TENCENT_SIGN_NAME")
    settings.require("The tencent provider", *needed, *templates.needed_settings())
    return TencentSender(settings, templates)
