"""How a known device's credentials travel. It keeps one for each account that it has opened."""

import re
from collections.abc import Sequence

HEADER, COOKIE_NAME = "X-Hmdp-Device", "hmdp_device"
_MOST = 5
# The user's id, the last sweep that the login saw, the time, and a signature.
_ONE = re.compile(r"[0-9]{1,19}\.[0-9]{1,12}\.[\w-]{1,11}\.[\w-]{43}", re.ASCII)


def unpack(text: str) -> list[str]:
    return _ONE.findall(text[:1024])[:_MOST]


def pack(newest: str, earlier: Sequence[str]) -> str:
    user = newest.partition(".")[0]
    others = [each for each in earlier if each.partition(".")[0] != user]
    return "~".join([newest, *others][:_MOST])
