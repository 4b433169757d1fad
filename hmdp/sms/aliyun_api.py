"""What Aliyun's two services share: the client's settings, the error codes and the receipts."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from alibabacloud_tea_openapi.models import Config

from hmdp.sms import error_codes
from hmdp.sms.receipts import Callback, Receipt, json_receipts, receipt
from hmdp.sms.sender import malformed_reply, refusal, transport_error

_UNPAID = "The account is out of money or in arrears. Top it up."
_UNOPENED = "This account has not opened the service. Open it in Aliyun's console."
_ACCOUNT_CURES = {
    "AMOUNT_NOT_ENOUGH": _UNPAID,
    "OUT_OF_SERVICE": _UNPAID,
    "ACCOUNT_ABNORMAL": "Check the account's standing and unpaid bills in Aliyun's console.",
    "PRODUCT_UN": _UNOPENED,
    "NOT_OPENED": _UNOPENED,
    "DAY_LIMIT_CONTROL": "The account's daily limit is spent. Raise it in Aliyun's console.",
    "MONTH_LIMIT_CONTROL": "The account's monthly limit is spent. Raise it in Aliyun's console.",
    "DENY_IP_RANGE": "Aliyun refuses this server's IP address. Send from the mainland.",
    "AccessPolicyDenied": "Add this server's IP address to the access key's allow-list.",
}


class AliyunService:
    receipt_answer: Mapping[str, Any] = {"code": 0, "msg": "OK"}
    cures: Mapping[str, str]

    def call(self, method: Callable[[Any], Any], request: Any) -> Any:
        """Call the SDK, and return the body of a success. Otherwise raise SendError."""
        cures = {**_ACCOUNT_CURES, **self.cures}
        try:
            body = method(request).body
        except Exception as error:
            # `from None`: the SDK's exceptions quote the request's URL, code and all.
            status, code = getattr(error, "status_code", None), getattr(error, "code", None)
            if status and code:
                request_id = getattr(error, "request_id", None)
                raise refusal(
                    error_codes.ALIYUN, cures, str(code), request_id, status=status
                ) from None
            raise transport_error(error) from None
        if not body or not body.code:
            raise malformed_reply()
        if body.code != "OK":
            raise refusal(error_codes.ALIYUN, cures, str(body.code), body.request_id)
        return body

    def read_receipts(self, callback: Callback) -> list[Receipt]:
        needs = "Aliyun's `biz_id`, and `success` as true or false"
        return list(filter(None, json_receipts(callback, _receipt, needs=needs)))


def _receipt(entry: dict[str, Any]) -> Receipt | None:
    if entry.get("biz_id") and isinstance(entry.get("success"), bool):
        return receipt(entry["biz_id"], entry["success"], entry.get("err_code"))
    return None


def client_config(key_id: str, key_secret: str, *, endpoint: str, timeout: float) -> Config:
    return Config(
        access_key_id=key_id,
        access_key_secret=key_secret,
        endpoint=urlsplit(endpoint).netloc,
        protocol=urlsplit(endpoint).scheme,
        connect_timeout=int(timeout * 1000),
        read_timeout=int(timeout * 1000),
    )
