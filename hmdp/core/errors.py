"""Every way a request is refused. `code` is the stable `errorCode` that clients see."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

from hmdp.core.texts import BUILT_IN, Texts


class EndReason(StrEnum):
    """Why a session ended, as its device is told. The values are stored, in 16 characters."""

    NONE = ""  # a logout, or nothing is known
    KICKED = "kicked"
    REPLACED = "replaced"
    PASSWORD_CHANGED = "password_changed"
    BANNED = "banned"
    IDLE = "idle"
    LIFETIME = "lifetime"
    DELETED = "deleted"
    PHONE_CHANGED = "phone_changed"
    FACTOR_CHANGED = "factor_changed"

    @classmethod
    def _missing_(cls, value: object) -> "EndReason":
        return cls.NONE  # nothing was stored, or a newer release stored it


# Released middleware fails on a 401 with an `errorCode` that it does not know. So these reasons are
# sent in `reason`, beside an older code.
_CODE_BESIDE = {
    EndReason.IDLE: "not_logged_in",
    EndReason.LIFETIME: "not_logged_in",
    EndReason.DELETED: "not_logged_in",
    EndReason.PHONE_CHANGED: "kicked",
    EndReason.FACTOR_CHANGED: "kicked",
}


class Refusal(Exception):
    """Any answer but a success. `code` is its `errorCode`, and `str()` explains it in English.

    `message` names a text under `[error]` in the translations, and `details` fill its placeholders.
    `advice` names a longer text for our pages, which also says what to correct. One of its details
    may be a function, which is given the language.
    """

    code: str
    status: int
    text: str | None = None  # an application's own words, which are shown as they are
    ticket: str | None = None  # for the next step, if the login is not over
    next_link: tuple[str, str] | None = None  # an error page's link: its endpoint and its text

    def __init__(
        self,
        message: str | None = None,
        *,
        retry_after: int | None = None,
        attempts_left: int | None = None,
        field: str | None = None,
        advice: str | None = None,
        **details: Any,
    ) -> None:
        self.message = message or self.code
        self.retry_after = retry_after
        self.attempts_left = attempts_left
        self.field = field
        self.advice = advice
        self.details = details
        self.beside: dict[str, Any] = {}  # more fields for the answer
        super().__init__(self.message)

    def explain(self, texts: Texts, language: str) -> str:
        if self.text is not None:
            return self.text
        wait = texts.duration(language, self.retry_after or 0)
        details = {"wait": wait, "left": self.attempts_left, **self.details}
        return texts.translate(language, f"error.{self.message}", **details)

    def advise(self, texts: Texts, language: str) -> str:
        """Return the fuller text for our pages. API clients may rely on the tutorial's words."""
        if self.advice is None:
            return self.explain(texts, language)
        details = {name: d(language) if callable(d) else d for name, d in self.details.items()}
        return texts.translate(language, f"error.{self.advice}", **details)

    def __str__(self) -> str:
        return self.explain(BUILT_IN, "en")


class Refused(Refusal):
    """Raise it in a view or a `before_` receiver. The user is shown `text`."""

    code, status = "refused", 403

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = str(text)  # it may be a lazy translation


class InvalidRequest(Refusal):
    code, status = "invalid_request", 400


class InvalidPhone(Refusal):
    code, status = "invalid_phone", 400


class UnsupportedRegion(InvalidPhone):
    """A number from outside REGIONS. `cure` tells the site's operator how to accept it."""

    def __init__(self, region: str | None, *, accepted: Callable[[str], str]) -> None:
        super().__init__("unsupported_region", advice="other_region", accepted=accepted)
        self.cure = region and f"To accept numbers from {region}, add {region} to REGIONS."

    def __str__(self) -> str:
        return f"{super().__str__()} {self.cure or ''}".rstrip()


class ConsentRequired(Refusal):
    code, status = "consent_required", 400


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


class AccountChanged(Refusal):
    code, status = "account_changed", 409


class RateLimited(Refusal):
    code, status = "rate_limited", 429


class Banned(Refusal):
    code, status = "banned", 403


class Forbidden(Refusal):
    code, status = "forbidden", 403


class AnotherStep(Refusal):
    """The first proof was right and is used up, but the login needs one of `methods` too."""

    status = 403

    def __init__(self, ticket: str, methods: Sequence[str]) -> None:
        super().__init__()
        self.ticket = ticket
        self.beside |= {"ticket": ticket, "methods": methods}


class SmsFailed(Refusal):
    code, status = "sms_failed", 502


class NotLoggedIn(Refusal):
    """No live session. The answer says why the session ended, when that is known."""

    status = 401

    def __init__(self, reason: EndReason = EndReason.NONE, *, message: str | None = None) -> None:
        self.reason = reason
        self.code = _CODE_BESIDE.get(reason, reason.value) or "not_logged_in"
        super().__init__(message or reason.value)
        if reason in _CODE_BESIDE:
            self.beside["reason"] = reason.value


class NotFound(Refusal):
    code, status = "not_found", 404


class TooLarge(Refusal):
    code, status = "too_large", 413


class Failure(Refusal):
    """Our side failed. The request was not at fault."""


class Unavailable(Failure):
    code, status = "unavailable", 503


class CommitInDoubt(Unavailable):
    """The database did not answer a COMMIT, so the change may or may not have been made."""


class InternalError(Failure):
    code, status = "internal_error", 500


class Conflict(InternalError):
    """A unique index or a foreign key refused a change. A use case may expect and catch it."""
