"""What users' text may hold, and making text from elsewhere safe for logs and terminals."""

import logging
import re
import unicodedata

from hmdp.core.errors import InvalidRequest

LONGEST_NICKNAME, LONGEST_ICON = 32, 255
# Empty, a path, or an http(s) URL. Browsers read "//" and "/\" as the start of another host.
# It goes into the OpenAPI document, so it must mean the same in JavaScript.
_URL, _ROOTED = r"[Hh][Tt][Tt][Pp][Ss]?://[^\s/\\?#][^\s\\]*", r"/(?!/)[^\s\\]*"
_HOST_WITHOUT_SCHEME = r"[Ww]{3}\.|([^/.]+\.)+(([A-Za-z]+|[0-9]+)/|(com|cn|net|org)$)"
ICON_FORM = rf"^({_URL}|{_ROOTED}|(?!//|{_HOST_WITHOUT_SCHEME})[^\s\\:]*)$"
# Letters and symbols by their category, but fonts draw nothing: Hangul fillers, blank Braille…
_BLANKS = "\u115f\u1160\u3164\uffa0\u2800\ufffc\U0001d159"
# The rest of Default_Ignorable_Code_Point: variation selectors, a few marks, and reserved ranges.
_IGNORABLE = re.compile(
    "[\u034f\u17b4\u17b5\u180b-\u180f\u2065\ufe00-\ufe0f\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
_SECRET_LIKE = re.compile(r"[\w+/=.-]{20,}|[0-9a-fA-F]{16,}|\d{6,}", re.ASCII)
_QUERY = re.compile(r"\?.*?(?= HTTP/|$)", re.DOTALL)
_RECEIPT_SECRET = re.compile(r"(/sms/receipts/[^/\s]*/)\S+")


def has_controls(text: str, allowed: str = "") -> bool:
    return any(unicodedata.category(c) == "Cc" and c not in allowed for c in text)


def is_visible(text: str) -> bool:
    return any(unicodedata.category(c)[0] not in "CMZ" and c not in _BLANKS for c in text)


def draws_nothing(character: str) -> bool:
    """Return whether it is a space, or a character that fonts leave out or leave blank."""
    is_blank = character in _BLANKS or _IGNORABLE.match(character) is not None
    return is_blank or character.isspace() or unicodedata.category(character) == "Cf"


def checked_nickname(typed: str) -> str:
    text = typed.strip()
    if len(text) > LONGEST_NICKNAME or has_controls(text) or not is_visible(text):
        raise InvalidRequest("bad_nickName", field="nickName")
    return text


def checked_icon(typed: str) -> str:
    text = typed.strip()
    if len(text) > LONGEST_ICON or has_controls(text) or not re.match(ICON_FORM, text):
        raise InvalidRequest("bad_icon", field="icon")
    return text


def printable(text: str) -> str:
    """Spell out control characters, so that they cannot drive a terminal or forge a log line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def redact(text: str) -> str:
    """Hide whatever is shaped like a token, a phone or a code."""
    return printable(_SECRET_LIKE.sub("***", text))


def describe(error: BaseException) -> str:
    """Return an error's type and first line, redacted. PostgreSQL's further lines quote the row."""
    first_line = str(getattr(error, "orig", error)).partition("\n")[0]
    return f"{type(error).__name__}: {redact(first_line)}"


def drop_query(record: logging.LogRecord) -> bool:
    """Remove the query from another library's request log, since it can hold phones and codes."""
    record.msg, record.args = _QUERY.sub("", record.getMessage()), ()
    return hide_receipt_secret(record)


def hide_receipt_secret(record: logging.LogRecord) -> bool:
    """Hide SMS_RECEIPT_SECRET in a logged path. Flask logs the path after a crash."""
    if isinstance(record.msg, str):
        record.msg = _RECEIPT_SECRET.sub(r"\1***", record.msg)
    return True
