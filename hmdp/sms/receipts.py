"""What a provider reports later: whether a message reached the phone."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol, runtime_checkable

import orjson

from hmdp.core.errors import InvalidRequest
from hmdp.core.user_text import printable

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


def json_entries(callback: Callback) -> Iterator[dict[str, Any]]:
    """Parse a body that is one JSON object or an array of them."""
    try:
        parsed = orjson.loads(callback.body)
    except orjson.JSONDecodeError:
        raise InvalidRequest("bad_receipts") from None
    entries = parsed if isinstance(parsed, list) else [parsed]
    return (entry for entry in entries if isinstance(entry, dict))
