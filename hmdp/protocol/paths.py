"""Paths: those that need no login, and the way back from the login page."""

import re
from collections.abc import Container, Iterable
from urllib.parse import quote

from hmdp.protocol.origins import origin_of

# Browsers read "//" and "/\" as another host, and drop tabs and newlines before they look.
_REST = r"[^\\\x00-\x1f\x7f]{0,2000}"
_LOCAL = re.compile(f"/(?!/){_REST}")
_ABSOLUTE = re.compile(rf"(https?://[\w.:\[\]-]+)(?:[/?#]{_REST})?", re.ASCII | re.IGNORECASE)


class Paths:
    """Whole paths, and patterns such as `/shop/*`, which holds everything below `/shop/`."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._whole = frozenset(patterns)
        self._folders = tuple(path[:-1] for path in self._whole if path.endswith("/*"))

    def __contains__(self, path: str) -> bool:
        is_below = path.startswith(self._folders) and ".." not in path.split("/")
        return is_below or path in self._whole


def is_local(target: str) -> bool:
    return bool(_LOCAL.fullmatch(target))


def may_lead_to(target: str, origins: Container[str]) -> bool:
    """For a redirect to what a request has named."""
    absolute = _ABSOLUTE.fullmatch(target)
    return origin_of(absolute[1]) in origins if absolute else is_local(target)


def way_back(path: bytes, query: bytes) -> str:
    """A request's own address, percent-encoded, for the login page's `next`."""
    return quote(path) + (f"?{quote(query, safe='%&=+')}" if query else "")
