"""What the providers' error codes mean. Each key matches a part of a code."""

from hmdp.sms.sender import Verdict
from hmdp.sms.types import Delivery, State

# 短信认证 often leaves out the prefix "isv.".
ALIYUN = {
    "MOBILE_NUMBER_ILLEGAL": Verdict.INVALID_NUMBER,
    "BUSINESS_LIMIT_CONTROL": Verdict.NUMBER_LIMITED,
    "FREQUENCY": Verdict.NUMBER_LIMITED,
    "SYSTEM_ERROR": Verdict.UNKNOWN,
    "GATEWAY_ERROR": Verdict.UNKNOWN,
    "INTERNAL_ERROR": Verdict.UNKNOWN,
    "InternalError": Verdict.UNKNOWN,
}
TENCENT = {
    "InvalidParameterValue.IncorrectPhoneNumber": Verdict.INVALID_NUMBER,
    "FailedOperation.PhoneNumberParseFail": Verdict.INVALID_NUMBER,
    "LimitExceeded.PhoneNumberThirtySecondLimit": Verdict.NUMBER_LIMITED,
    "LimitExceeded.PhoneNumberOneHourLimit": Verdict.NUMBER_LIMITED,
    "LimitExceeded.PhoneNumberDailyLimit": Verdict.NUMBER_LIMITED,
    "LimitExceeded.PhoneNumberSameContentDailyLimit": Verdict.NUMBER_LIMITED,
    "InternalError": Verdict.UNKNOWN,
}
TWILIO = {
    "21211": Verdict.INVALID_NUMBER,
    "21217": Verdict.INVALID_NUMBER,
    "21265": Verdict.INVALID_NUMBER,  # a short code
    "21268": Verdict.INVALID_NUMBER,  # a premium-rate number
    "21614": Verdict.INVALID_NUMBER,
    "21635": Verdict.INVALID_NUMBER,  # a landline
    "14107": Verdict.NUMBER_LIMITED,
    "20500": Verdict.UNKNOWN,
}
WEBHOOK = {"invalid_phone": Verdict.INVALID_NUMBER, "rate_limited": Verdict.NUMBER_LIMITED}
_BY_PROVIDER = {"aliyun": ALIYUN, "aliyun_auth": ALIYUN, "tencent": TENCENT, "twilio": TWILIO}
_OURS = {"queue_full": "overloaded", "expired_in_queue": "overloaded", "no_account": "no_account"}


def cause_of(delivery: Delivery) -> str | None:
    """Return why a message may not have arrived, as the name of a text under [failure]."""
    provider, state, error = delivery.outcome
    if state is not State.FAILED:
        return "unknown" if state is State.UNKNOWN else None
    if delivery.is_undelivered:
        return "undelivered"
    verdicts = (each for word, each in _BY_PROVIDER.get(provider, WEBHOOK).items() if word in error)
    return _OURS.get(error) or next(verdicts, Verdict.REFUSED).value
