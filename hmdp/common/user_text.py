"""What a user's own text may hold."""

import unicodedata

from hmdp.errors import InvalidRequest

LONGEST_NICKNAME = 32


def has_controls(text: str, allowed: str = "") -> bool:
    return any(unicodedata.category(c) == "Cc" and c not in allowed for c in text)


def is_visible(text: str) -> bool:
    return any(unicodedata.category(character)[0] not in "CZ" for character in text)


def checked_nickname(typed: str) -> str:
    text = typed.strip()
    if len(text) > LONGEST_NICKNAME or has_controls(text) or not is_visible(text):
        raise InvalidRequest("bad_nickName", field="nickName")
    return text
