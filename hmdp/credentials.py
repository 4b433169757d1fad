"""Find the token in a request's headers."""

import re

COOKIE_NAME = "hmdp_session"
# Ours are 32 hex digits. Some forks of the tutorial keep their UUID's dashes.
TOKEN_FORM = "[0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_IN_HEADER = re.compile(rf"\s*(?:(?i:bearer) +)?({TOKEN_FORM})\s*")
_IN_COOKIES = re.compile(rf"(?:^|[;,])\s*{COOKIE_NAME}=({TOKEN_FORM})\s*(?:[;,]|$)")


def find_token(authorization: str, cookies: str) -> tuple[str | None, bool]:
    """Return a well-formed token, if there is one, and whether it came from the cookie."""
    if match := _IN_HEADER.fullmatch(authorization):
        return match[1], False
    if match := _IN_COOKIES.search(cookies):
        return match[1], True
    return None, False
