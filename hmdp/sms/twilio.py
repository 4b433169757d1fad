"""Twilio Programmable Messaging."""

import logging

from twilio.http.http_client import TwilioHttpClient
from twilio.rest import Client

from hmdp.settings import Settings
from hmdp.sms.sender import Message, SendError, Verdict, malformed_reply, transport_error

_VERDICTS = {
    "21211": Verdict.INVALID_NUMBER,
    "21614": Verdict.INVALID_NUMBER,
    "14107": Verdict.NUMBER_LIMITED,
}
_CURES = {
    "20003": "Check SMS_TWILIO_ACCOUNT_SID, SMS_TWILIO_AUTH_TOKEN and the balance.",
    "21408": "Enable the number's country under Messaging geographic permissions.",
    "21606": "Check that SMS_TWILIO_FROM is one of the account's SMS numbers.",
    "21608": "A trial account reaches verified numbers only.",
    "21610": "The recipient has opted out, and must reply START.",
    "21612": "SMS_TWILIO_FROM cannot reach that country.",
}


class TwilioSender:
    def __init__(self, settings: Settings) -> None:
        quiet = logging.Logger("twilio", logging.CRITICAL)  # the SDK logs every request
        self._client = Client(
            settings.sms_twilio_account_sid,
            settings.sms_twilio_auth_token,
            http_client=TwilioHttpClient(timeout=settings.sms_timeout, logger=quiet),
        )
        self._client.api.base_url = settings.sms_twilio_endpoint
        sender = settings.sms_twilio_from
        self._from = {"messaging_service_sid" if sender.startswith("MG") else "from_": sender}

    def send(self, message: Message) -> str | None:
        try:
            sent = self._client.messages.create(to=message.phone, body=message.text, **self._from)
        except Exception as error:
            # Where the body has no code, the SDK repeats the status. Such a 5xx is a proxy's,
            # and Twilio may have taken the message.
            status, code = getattr(error, "status", 0), getattr(error, "code", None)
            if 400 <= status < 500 or (status >= 500 and code not in (None, status)):
                raise _refusal(code) from None
            raise transport_error(error) from None
        if not sent.sid:
            raise malformed_reply()
        if sent.status in ("failed", "undelivered"):
            raise _refusal(sent.error_code, sent.sid)
        return str(sent.sid)


def _refusal(number: int | None, request_id: str | None = None) -> SendError:
    code = str(number or "http_error")
    return SendError(_VERDICTS.get(code, Verdict.REFUSED), code, request_id, _CURES.get(code, ""))


def build(settings: Settings) -> TwilioSender:
    needed = ("SMS_TWILIO_ACCOUNT_SID", "SMS_TWILIO_AUTH_TOKEN", "SMS_TWILIO_FROM")
    settings.require("The twilio provider", *needed)
    return TwilioSender(settings)
