"""What a user's own text may hold."""

import unicodedata

from hmdp.core.errors import InvalidRequest

LONGEST_NICKNAME = 32
# Letters and symbols by their category, but fonts draw nothing: Hangul fillers, blank Braille…
_BLANKS = "\u115f\u1160\u3164\uffa0\u2800\ufffc\U0001d159"


def has_controls(text: str, allowed: str = "") -> bool:
    return any(unicodedata.category(c) == "Cc" and c not in allowed for c in text)


def is_visible(text: str) -> bool:
    return any(unicodedata.category(c)[0] not in "CMZ" and c not in _BLANKS for c in text)


def checked_nickname(typed: str) -> str:
    text = typed.strip()
    if len(text) > LONGEST_NICKNAME or has_controls(text) or not is_visible(text):
        raise InvalidRequest("bad_nickName", field="nickName")
    return text
