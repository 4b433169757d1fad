"""Twilio Programmable Messaging."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from twilio.http.http_client import TwilioHttpClient
from twilio.request_validator import RequestValidator, get_signature_algorithm
from twilio.rest import Client

from hmdp.core.errors import Forbidden
from hmdp.core.settings import Settings
from hmdp.sms import error_codes, receipts
from hmdp.sms.receipts import Callback, Receipt, receipt
from hmdp.sms.sender import Accepted, Message, malformed_reply, refusal, transport_error

log = logging.getLogger(__name__)
_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
_SUSPENDED = "The account is not active: it is unpaid, or was never opened. See its console."
_CURES = {
    "20003": "Check SMS_TWILIO_ACCOUNT_SID, the auth token or API key, and the balance.",
    "10001": _SUSPENDED,
    "20005": _SUSPENDED,
    "30002": _SUSPENDED,
    "21408": "Enable the number's country under Messaging geographic permissions.",
    "21606": "Check that SMS_TWILIO_FROM is one of the account's SMS numbers.",
    "21608": "A trial account reaches verified numbers only.",
    "21609": "Twilio refuses PUBLIC_URL for receipts. Make it public, or unset SMS_RECEIPT_SECRET.",
    "21610": "The recipient has opted out, and must reply START.",
    "21612": "SMS_TWILIO_FROM cannot reach that country.",
    "63038": "The account's daily limit is spent. Wait a day, or ask Twilio to raise it.",
}
_refusal = partial(refusal, error_codes.TWILIO, _CURES)
_FAILED = ("failed", "undelivered")
_SHORTEST_VALIDITY, _LONGEST_VALIDITY = 6, 36_000


class TwilioSender:
    receipt_answer: Mapping[str, Any] = {}

    def __init__(self, settings: Settings) -> None:
        quiet = logging.Logger("twilio", logging.CRITICAL)  # the SDK logs every request
        self._client = Client(
            settings.sms_twilio_api_key_sid or settings.sms_twilio_account_sid,
            settings.sms_twilio_api_key_secret or settings.sms_twilio_auth_token,
            settings.sms_twilio_account_sid,
            http_client=TwilioHttpClient(timeout=settings.sms_timeout, logger=quiet),
        )
        self._client.api.base_url = settings.sms_twilio_endpoint
        # Twilio signs with a shared key or else the auth token, and never with an API key.
        secrets = settings.sms_twilio_shared_key_secret, settings.sms_twilio_auth_token
        self._validators = [RequestValidator(secret) for secret in secrets if secret]
        self._callback = ""
        # A code must not leave Twilio's queue after it has expired.
        self._validity = min(max(settings.code_ttl, _SHORTEST_VALIDITY), _LONGEST_VALIDITY)
        sender = settings.sms_twilio_from
        self._options = {"messaging_service_sid" if sender.startswith("MG") else "from_": sender}
        if settings.sms_receipt_secret and settings.public_url:
            route = f"{settings.url_prefix}{receipts.PATH}/twilio/{settings.sms_receipt_secret}"
            self._callback = settings.public_url + route
            if _is_public(urlsplit(settings.public_url).hostname or ""):
                self._options["status_callback"] = self._callback
            else:  # it would refuse every message, with the error 21609
                log.warning("Twilio cannot reach PUBLIC_URL, so it is not asked for receipts.")

    def send(self, message: Message) -> Accepted:
        options = self._options | ({"validity_period": self._validity} if message.code else {})
        try:
            sent = self._client.messages.create(to=message.phone, body=message.text, **options)
        except Exception as error:
            if (status := getattr(error, "status", 0)) >= 400:
                code = str(getattr(error, "code", None) or "http_error")
                raise _refusal(code, None, status=status) from None
            raise transport_error(error) from None
        if not sent.sid:
            raise malformed_reply()
        if sent.status in _FAILED:
            raise _refusal(str(sent.error_code or sent.status), sent.sid)
        return Accepted(str(sent.sid), str(sent.sid))

    def read_receipts(self, callback: Callback) -> list[Receipt]:
        form = dict(parse_qsl(callback.body.decode(errors="replace"), keep_blank_values=True))
        how = callback.headers.get("x-twilio-webhooks-signature-settings", "")
        signature = callback.headers.get("x-twilio-signature", "")
        signed = self._callback or callback.url, form, signature, get_signature_algorithm(how)
        if self._validators and not any(each.validate(*signed) for each in self._validators):
            setting = "SMS_TWILIO_SHARED_KEY_SECRET" if how else "SMS_TWILIO_AUTH_TOKEN"
            log.warning("A Twilio receipt has a wrong signature. Check %s and PUBLIC_URL.", setting)
            raise Forbidden("bad_signature")
        sid, status = form.get("MessageSid"), form.get("MessageStatus")
        if sid and status in ("delivered", *_FAILED):
            return [receipt(sid, status == "delivered", form.get("ErrorCode"))]
        return []


def _is_public(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_global
    return "." in host and "_" not in host and not host.endswith(_PRIVATE_DOMAINS)


def build(settings: Settings) -> TwilioSender:
    secrets = ["SMS_TWILIO_API_KEY_SID", "SMS_TWILIO_API_KEY_SECRET"]
    if settings.given.isdisjoint(secrets):
        secrets = ["SMS_TWILIO_AUTH_TOKEN"]
    settings.require("The twilio provider", "SMS_TWILIO_ACCOUNT_SID", *secrets, "SMS_TWILIO_FROM")
    return TwilioSender(settings)
