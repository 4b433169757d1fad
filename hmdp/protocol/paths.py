"""Paths: those that need no login, and the way back from the login page."""

import re
from collections.abc import Iterable
from urllib.parse import quote

# Browsers read "//" and "/\" as another host, and drop tabs and newlines before they look.
_LOCAL = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]{0,2000}")


class Paths:
    """Whole paths, and patterns such as `/shop/*`, which holds everything below `/shop/`."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._whole = frozenset(patterns)
        self._folders = tuple(path[:-1] for path in self._whole if path.endswith("/*"))

    def __contains__(self, path: str) -> bool:
        is_below = path.startswith(self._folders) and ".." not in path.split("/")
        return is_below or path in self._whole


def local_or(target: str, otherwise: str) -> str:
    """For a redirect to what a request has named."""
    return target if _LOCAL.fullmatch(target) else otherwise


def way_back(path: bytes, query: bytes) -> str:
    """A request's own address, percent-encoded, for the login page's `next`."""
    return quote(path) + (f"?{quote(query, safe='%&=+')}" if query else "")
