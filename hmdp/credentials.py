"""Find the token in a request's headers."""

import re

COOKIE_NAME = "hmdp_session"
_IN_HEADER = re.compile(r"\s*(?:(?i:bearer) +)?([0-9a-f]{32})\s*")
_IN_COOKIES = re.compile(rf"(?:^|[;,])\s*{COOKIE_NAME}=([0-9a-f]{{32}})\s*(?:[;,]|$)")


def find_token(authorization: str, cookies: str) -> tuple[str | None, bool]:
    """Return a well-formed token, if there is one, and whether it came from the cookie."""
    if match := _IN_HEADER.fullmatch(authorization):
        return match[1], False
    if match := _IN_COOKIES.search(cookies):
        return match[1], True
    return None, False
