"""Every way a request is refused. `code` is the stable `errorCode` that clients see."""

from enum import StrEnum
from typing import Any


class EndReason(StrEnum):
    """Why a session ended, as its device is told. The values are stored, and are `errorCode`s."""

    UNTOLD = ""  # a logout, a deletion, or plain expiry
    KICKED = "kicked"
    REPLACED = "replaced"
    PASSWORD_CHANGED = "password_changed"
    BANNED = "banned"

    @classmethod
    def _missing_(cls, value: object) -> "EndReason":
        return cls.UNTOLD  # nothing was stored, or a newer release stored it


class Refusal(Exception):
    """`message` names a text under `[error]` in the translations; `details` fill its gaps."""

    code: str
    status: int

    def __init__(
        self,
        message: str | None = None,
        *,
        retry_after: int | None = None,
        attempts_left: int | None = None,
        field: str | None = None,
        **details: Any,
    ) -> None:
        self.message = message or self.code
        self.retry_after = retry_after
        self.attempts_left = attempts_left
        self.field = field
        self.details = details
        super().__init__(self.message)


class InvalidRequest(Refusal):
    code, status = "invalid_request", 400


class InvalidPhone(Refusal):
    code, status = "invalid_phone", 400


class UnsupportedRegion(InvalidPhone):
    """`cure` is for whoever runs the site, where adding `region` to REGIONS would help."""

    def __init__(self, region: str | None) -> None:
        super().__init__("unsupported_region")
        self.cure = region and f"To accept numbers from {region}, add {region} to REGIONS."


class WeakPassword(Refusal):
    code, status = "weak_password", 400


class WrongCode(Refusal):
    code, status = "wrong_code", 400


class WrongPassword(Refusal):
    code, status = "wrong_password", 400


class PhoneTaken(Refusal):
    code, status = "phone_taken", 409


class AccountInUse(Refusal):
    code, status = "account_in_use", 409


class RateLimited(Refusal):
    code, status = "rate_limited", 429


class Banned(Refusal):
    code, status = "banned", 403


class Forbidden(Refusal):
    code, status = "forbidden", 403


class SmsFailed(Refusal):
    code, status = "sms_failed", 502


class NotLoggedIn(Refusal):
    """No live session. Its code is the reason why the session ended, when that is known."""

    status = 401

    def __init__(self, reason: EndReason = EndReason.UNTOLD, *, message: str | None = None) -> None:
        self.reason = reason
        self.code = reason.value or "not_logged_in"
        super().__init__(message)


class NotFound(Refusal):
    code, status = "not_found", 404


class TooLarge(Refusal):
    code, status = "too_large", 413


class Failure(Refusal):
    """Our side failed. The request was not at fault."""


class Unavailable(Failure):
    code, status = "unavailable", 503


class InternalError(Failure):
    code, status = "internal_error", 500


class Conflict(InternalError):
    """A unique index or a foreign key said no. A flow that expects this catches it."""
