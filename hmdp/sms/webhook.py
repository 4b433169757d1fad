"""Any other gateway: a signed JSON POST."""

import hmac
import time
from collections.abc import Mapping
from typing import Any

import orjson
import urllib3

from hmdp.core.errors import InvalidRequest
from hmdp.core.settings import Settings
from hmdp.sms import error_codes
from hmdp.sms.receipts import Callback, Receipt, json_receipts, receipt
from hmdp.sms.sender import Message, SendError, Verdict, transport_error


class WebhookSender:
    receipt_answer: Mapping[str, Any] = {"success": True}

    def __init__(self, settings: Settings) -> None:
        self._url = settings.sms_webhook_url
        self._secret = settings.sms_webhook_secret.encode()
        # Turning retries off also turns off redirects, which could take the code to another host.
        self._http = urllib3.PoolManager(timeout=settings.sms_timeout, retries=False, maxsize=8)

    def send(self, message: Message) -> str | None:
        fields = {name: getattr(message, name) for name in ("id", "phone", "kind", "text", "code")}
        body = orjson.dumps({name: value for name, value in fields.items() if value is not None})
        timestamp = str(int(time.time()))
        signature = hmac.new(self._secret, f"{timestamp}.".encode() + body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-Hmdp-Timestamp": timestamp,
            "X-Hmdp-Signature": f"sha256={signature}",
        }
        try:
            response = self._http.request("POST", self._url, body=body, headers=headers)
        except urllib3.exceptions.HTTPError as error:
            raise transport_error(error) from None
        request_id = response.headers.get("X-Request-Id")
        if 200 <= response.status < 300:
            return request_id
        by_status = Verdict.UNKNOWN if response.status == 504 else Verdict.REFUSED
        reason = response.headers.get("X-Hmdp-Error", "")
        error_code = f"http_{response.status}" + (
            f":{reason}" if reason in error_codes.WEBHOOK else ""
        )
        cure = "Check SMS_WEBHOOK_URL, SMS_WEBHOOK_SECRET and the gateway's own log."
        raise SendError(error_codes.WEBHOOK.get(reason, by_status), error_code, request_id, cure)

    def read_receipts(self, callback: Callback) -> list[Receipt]:
        receipts = json_receipts(callback, _receipt, needs="`id`, and `delivered` as true or false")
        if receipts and not any(receipts):  # the gateway's author must learn of the mistake
            raise InvalidRequest("bad_webhook_receipt")
        return list(filter(None, receipts))


def _receipt(entry: dict[str, Any]) -> Receipt | None:
    if entry.get("id") and isinstance(entry.get("delivered"), bool):
        return receipt(entry["id"], entry["delivered"], entry.get("error"))
    return None


def build(settings: Settings) -> WebhookSender:
    settings.require("The webhook provider", "SMS_WEBHOOK_URL", "SMS_WEBHOOK_SECRET")
    return WebhookSender(settings)
