"""A key's name as a report may show it: whole, but for what looks like a token or a phone."""

import re

from hmdp.common.redact import printable

HIDDEN = "***"
_HEX = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}", re.IGNORECASE)
_LONG_RUN = re.compile(r"[A-Za-z0-9+/=_.~-]{16,}")
_LEADING_WORDS = re.compile(r"(?:[a-z]{2,12}[_.-])*")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_UNSPEAKABLE = re.compile(r"[a-z]{16}|[^aeiouy0-9]{6}", re.IGNORECASE)
_DIGITS = re.compile(r"\+?\(?[0-9](?:[ ().-]{0,2}[0-9]){7,}")
_DAY = r"(?:19|20)[0-9]{2}[.-]?(?:0[1-9]|1[0-2])[.-]?(?:0[1-9]|[12][0-9]|3[01])"
# A day, perhaps with its time; a Unix time in seconds or milliseconds; an IPv4 address.
_NO_PHONE = re.compile(
    rf"{_DAY}(?:[ .-]?(?:[01][0-9]|2[0-3])(?:[.-]?[0-5][0-9]){{1,2}}|[ .-][0-9]{{1,2}})?"
    r"|1[5-9][0-9]{8}(?:[0-9]{3})?|[0-9]{1,3}(?:\.[0-9]{1,3}){3}"
)


def shown_name(name: str) -> str:
    shown = _LONG_RUN.sub(_unless_words, _HEX.sub(HIDDEN, name[:1000]))
    shown = _DIGITS.sub(lambda run: run[0] if _NO_PHONE.fullmatch(run[0]) else HIDDEN, shown)
    return printable(shown[:200])


def _unless_words(run: re.Match[str]) -> str:
    """Random text changes between capitals, small letters and digits far more often than words."""
    pieces = _PIECE.findall(run[0])
    scraps = sum(len(piece) <= 2 for piece in pieces)
    numbers_inside_words = len(re.findall("[A-Za-z][0-9]+(?=[a-z])", run[0]))
    is_words = (
        scraps <= max(2, len(pieces) / 3)
        and len(pieces) * 3.4 <= len(run[0])
        and numbers_inside_words <= 1
        and not any(map(_UNSPEAKABLE.search, pieces))
    )
    return run[0] if is_words else _LEADING_WORDS.findall(run[0])[0][:24] + HIDDEN
