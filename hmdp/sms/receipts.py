"""What a provider reports later: whether a message reached the phone."""

import logging
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, runtime_checkable

import orjson

from hmdp.core.errors import InvalidRequest
from hmdp.core.user_text import printable

log = logging.getLogger(__name__)
PATH = "/sms/receipts"


class Callback(NamedTuple):
    """A provider's request to us."""

    url: str
    headers: Mapping[str, str]  # by lower-case name
    body: bytes


class Receipt(NamedTuple):
    reference: str  # the provider's name for the message
    delivered: bool
    error: str


@runtime_checkable
class ReceiptReader(Protocol):
    receipt_answer: Mapping[str, Any]  # the body that stops the provider from retrying

    def read_receipts(self, callback: Callback) -> list[Receipt]:
        """Parse the receipts, skipping those that are malformed or not final."""


def receipt(reference: object, delivered: bool, error: object) -> Receipt:
    # The provider wrote this error, and it may quote the phone or the code.
    shown = re.sub(r"\d{6,}", "***", str(error or "undelivered")[:200])
    return Receipt(str(reference), delivered, "" if delivered else printable(shown)[:64])


def json_receipts(
    callback: Callback, read: Callable[[dict[str, Any]], Receipt | None], *, needs: str
) -> list[Receipt | None]:
    """Read a JSON object, or each in an array. An unknown shape gives None, and is logged."""
    try:
        parsed = orjson.loads(callback.body)
    except orjson.JSONDecodeError:
        log.warning("Ignored SMS receipts that are not JSON.")
        raise InvalidRequest("bad_receipts") from None
    entries = parsed if isinstance(parsed, list) else [parsed]
    receipts = [read(entry) if isinstance(entry, dict) else None for entry in entries]
    if ignored := receipts.count(None):
        log.warning("Ignored %d SMS receipts of an unknown shape. Each needs %s.", ignored, needs)
    return receipts
