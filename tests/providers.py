"""Each provider's settings, and its replies for a mock to give."""

from tests.support import PHONE

SETTINGS = {
    "aliyun": {
        "ACCESS_KEY_ID": "id",
        "ACCESS_KEY_SECRET": "s",
        "SIGN_NAME": "签",
        "TEMPLATE": "T1",
    },
    "aliyun_auth": {"ACCESS_KEY_ID": "id", "ACCESS_KEY_SECRET": "s", "SIGN_NAME": "签"},
    "tencent": {
        "SECRET_ID": "id",
        "SECRET_KEY": "s",
        "APP_ID": 1400,
        "SIGN_NAME": "签",
        "TEMPLATE": "T1",
    },
    "twilio": {"ACCOUNT_SID": "AC1", "AUTH_TOKEN": "s", "FROM": "+15005550006"},
    "webhook": {"SECRET": "s"},
}
QUOTE = f"about {PHONE}"


def aliyun(code, status=200):
    ids = {"BizId": "ref-1", "Model": {"BizId": "ref-1"}}  # where each of its services has it
    return status, {"Code": code, "Message": QUOTE, "RequestId": "req-1"} | ids


def tencent(code):
    statuses = [{"Code": code, "Message": QUOTE, "SerialNo": "ref-1"}]
    return 200, {"Response": {"SendStatusSet": statuses, "RequestId": "req-1"}}


def twilio(code, status=400):
    return status, {"code": code, "message": QUOTE, "status": status}


ACCEPTED = {
    "aliyun": aliyun("OK"),
    "aliyun_auth": aliyun("OK"),
    "tencent": tencent("Ok"),
    "twilio": (201, {"sid": "req-1", "status": "queued"}),
    "webhook": (202, ""),
}


def settings_for(provider, url):
    address = {"URL" if provider == "webhook" else "ENDPOINT": url}
    values = SETTINGS[provider] | address
    return {f"SMS_{provider.upper()}_{name}": value for name, value in values.items()}


def webhook(mock):
    return {"SMS_PROVIDERS": "webhook"} | settings_for("webhook", mock.url)
