"""How session tokens and a known device's credentials travel in headers and cookies."""

import re
from collections.abc import Sequence

Headers = list[tuple[str, str]]
COOKIE_NAME = "hmdp_session"
MOST_COOKIES = 5
WWW_AUTHENTICATE = ("WWW-Authenticate", 'Bearer realm="hmdp"')  # every 401 must have one
# Ours are 32 hex digits. Some forks of the tutorial keep their UUID's dashes.
TOKEN_FORM = "[0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_IN_HEADER = re.compile(rf"\s*(?:(?i:bearer) +)?({TOKEN_FORM})\s*")
_IN_COOKIES = re.compile(rf"(?:^|[;,])\s*{COOKIE_NAME}=({TOKEN_FORM})\s*(?=[;,]|$)")
_FOR_ONE_BROWSER = re.compile(r"(?:^|,)\s*(?:private|no-store)\s*(?:,|$)", re.IGNORECASE)
DEVICE_HEADER, DEVICE_COOKIE = "X-Hmdp-Device", "hmdp_device"
_MOST_CREDENTIALS = 5
# The user's id, the account's `revoked_all_at` at the login, the time, and a signature.
_CREDENTIAL = re.compile(r"[0-9]{1,19}\.[0-9]{1,12}\.[\w-]{1,11}\.[\w-]{43}", re.ASCII)


def find_tokens(authorization: str, cookies: str) -> tuple[list[str], bool]:
    """Return the header's token or else the cookies' tokens, and whether they are from cookies.

    The list stops at one more than MOST_COOKIES, which shows that there are too many.
    """
    if match := _IN_HEADER.fullmatch(authorization):
        return [match[1]], False
    tokens = list(dict.fromkeys(_IN_COOKIES.findall(cookies)))[: MOST_COOKIES + 1]
    return tokens, bool(tokens)


def headers_for_cookie(cookie: str, status: int, own: Headers) -> Headers:
    """Return the headers that set our cookie. Put them first, so that the view's cookie wins.

    There are none if a shared cache may keep the answer. A CDN keeps a 404 whatever it says.
    """
    caching = [value for name, value in own if name.lower() == "cache-control"]
    if status >= 400 or (caching and not _FOR_ONE_BROWSER.search(",".join(caching))):
        return []
    return [("set-cookie", cookie)] + ([] if caching else [("cache-control", "private")])


def unpack_credentials(text: str) -> list[str]:
    return _CREDENTIAL.findall(text[:1024])[:_MOST_CREDENTIALS]


def pack_credentials(newest: str, earlier: Sequence[str]) -> str:
    """Join a device's credentials. It keeps one for each account that it has opened."""
    user = newest.partition(".")[0]
    others = [each for each in earlier if each.partition(".")[0] != user]
    return "~".join([newest, *others][:_MOST_CREDENTIALS])
