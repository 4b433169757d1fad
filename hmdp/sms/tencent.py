"""Tencent Cloud SMS."""

import logging
from functools import partial
from urllib.parse import urlsplit

from tencentcloud.common.credential import Credential
from tencentcloud.common.profile.client_profile import ClientProfile
from tencentcloud.common.profile.http_profile import HttpProfile
from tencentcloud.sms.v20210111.models import SendSmsRequest
from tencentcloud.sms.v20210111.sms_client import SmsClient

from hmdp.settings import Settings
from hmdp.sms.sender import Message, Verdict, malformed_reply, refusal, transport_error
from hmdp.sms.templates import Templates

_VERDICTS = {
    "InvalidParameterValue.IncorrectPhoneNumber": Verdict.INVALID_NUMBER,
    "FailedOperation.PhoneNumberParseFail": Verdict.INVALID_NUMBER,
    "LimitExceeded.PhoneNumberThirtySecondLimit": Verdict.NUMBER_LIMITED,
    "LimitExceeded.PhoneNumberOneHourLimit": Verdict.NUMBER_LIMITED,
    "LimitExceeded.PhoneNumberDailyLimit": Verdict.NUMBER_LIMITED,
    "LimitExceeded.PhoneNumberSameContentDailyLimit": Verdict.NUMBER_LIMITED,
    "InternalError.Timeout": Verdict.UNKNOWN,
    "InternalError.SendAndRecvFail": Verdict.UNKNOWN,
}
# By a word in the error code.
_CURES = {
    "AuthFailure": "Check SMS_TENCENT_SECRET_ID, SMS_TENCENT_SECRET_KEY and this machine's clock.",
    "SdkAppId": "Check SMS_TENCENT_APP_ID.",
    "Signature": "Check that SMS_TENCENT_SIGN_NAME is an approved signature.",
    "Template": "Check SMS_TENCENT_TEMPLATE, or its _ABROAD, against SMS_TENCENT_TEMPLATE_PARAMS.",
    "InsufficientBalance": "Buy another SMS package.",
    "LimitExceeded.App": "Raise the application's limit in the console.",
}
_refusal = partial(refusal, _VERDICTS, _CURES)


class TencentSender:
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

    def send(self, message: Message) -> str | None:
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
        return str(response.RequestId)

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


def build(settings: Settings) -> TencentSender:
    templates = Templates(settings, "tencent")
    needed = [f"SMS_TENCENT_{name}" for name in ("SECRET_ID", "SECRET_KEY", "APP_ID")]
    if not templates.are_for_abroad_only:
        needed.append("SMS_TENCENT_SIGN_NAME")
    settings.require("The tencent provider", *needed, *templates.needed_settings())
    return TencentSender(settings, templates)
