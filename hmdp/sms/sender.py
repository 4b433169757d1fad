"""What a provider is given, and how it reports a failure."""

import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple, Protocol

from urllib3.exceptions import ConnectTimeoutError, ProxyError

from hmdp.core.phone import is_mainland


@dataclass(frozen=True, repr=False)
class Message:
    phone: str  # E.164
    kind: Literal["code", "alert"]
    text: str
    code: str | None = None
    id: str | None = None  # of its delivery record

    @property
    def is_mainland(self) -> bool:
        return is_mainland(self.phone)


class Verdict(StrEnum):
    REFUSED = "refused"  # certainly not sent: the next provider is tried
    UNKNOWN = "unknown"  # may still arrive: the next provider is tried, and nothing is refunded
    INVALID_NUMBER = "invalid_number"  # no provider would do better
    NUMBER_LIMITED = "number_limited"  # the provider's own limit for this number


class SendError(Exception):
    """A failed send. It holds no text from the provider, which may quote the phone or code."""

    def __init__(
        self, verdict: Verdict, code: str = "", request_id: str | None = None, cure: str = ""
    ) -> None:
        super().__init__(verdict.value)
        self.verdict = verdict
        self.code = code
        self.request_id = request_id
        self.cure = cure


class Accepted(NamedTuple):
    """A provider's two ids for a message: one for its log, and one that its receipts use."""

    request_id: str
    reference: str | None


class Sender(Protocol):
    def send(self, message: Message) -> str | Accepted | None:
        """Return the provider's id for the message, if any, or raise SendError."""


def refusal(
    verdicts: Mapping[str, Verdict],
    cures: Mapping[str, str],
    code: str,
    request_id: str | None,
    *,
    status: int = 200,
) -> SendError:
    """Make the SendError for a provider's error code, by each table's first key that it holds."""
    verdict = next((each for word, each in verdicts.items() if word in code), Verdict.REFUSED)
    cure = next((cure for word, cure in cures.items() if word in code), "")
    # A server that failed halfway may have passed the message on.
    return SendError(Verdict.UNKNOWN if status >= 500 else verdict, code, request_id, cure)


# urllib3's NewConnectionError is a ConnectTimeoutError.
_NEVER_CONNECTED = (ConnectTimeoutError, ProxyError, socket.gaierror, ssl.SSLCertVerificationError)


def transport_error(error: BaseException) -> SendError:
    """Turn an SDK's network error into a SendError. Its causes show whether anything was sent."""
    cause: BaseException | None = error
    timed_out = False
    while cause is not None:
        if isinstance(cause, _NEVER_CONNECTED):
            cure = "Check the endpoint, DNS, the firewall and the proxy variables."
            return SendError(Verdict.REFUSED, "unreachable", cure=cure)
        timed_out |= isinstance(cause, TimeoutError)
        cause = cause.__cause__ or cause.__context__ or getattr(cause, "inner_exception", None)
    if timed_out:
        return timeout()
    return malformed_reply()


def timeout() -> SendError:
    cure = "The provider is slow. Try again, or raise SMS_TIMEOUT."
    return SendError(Verdict.UNKNOWN, "timeout", cure=cure)


def malformed_reply() -> SendError:
    cure = "Check that the endpoint is the provider's, and that no proxy answers in its place."
    return SendError(Verdict.UNKNOWN, "malformed_reply", cure=cure)
