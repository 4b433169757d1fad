"""Origins and paths: the cross-origin check, public paths, and where a redirect may lead."""

import re
from collections.abc import Container, Iterable
from urllib.parse import quote

VERIFY_PATH, STATUS_PATH = "/auth/verify", "/auth/status"
SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
# Browsers read "//" and "/\" as another host, and drop tabs and newlines before they look.
_REST = r"[^\\\x00-\x1f\x7f]{0,8000}"
_LOCAL = re.compile(f"/(?!/){_REST}")
_ABSOLUTE = re.compile(rf"(https?://[\w.:\[\]-]+)(?:[/?#]{_REST})?", re.ASCII | re.IGNORECASE)


def origin_of(url: str) -> str:
    """Spell an address the way browsers do in `Origin`."""
    scheme, _, rest = url.lower().partition("://")
    default_port = {"http": ":80", "https": ":443"}.get(scheme, "")
    return f"{scheme}://{rest.partition('/')[0].removesuffix(default_port)}"


def host_of(url: str) -> str:
    """Return a URL's host without ever raising. Of an IPv6 address it gives only the start."""
    return origin_of(url).partition("://")[2].partition(":")[0]


def is_under(url: str, domain: str) -> bool:
    """Return whether a cookie for that domain is sent to the URL."""
    return f".{host_of(url)}".endswith(f".{domain}")


def is_cross_origin(
    fetch_site: str | None, origin: str | None, own_origin: str, trusted: Container[str]
) -> bool:
    """Decide by `Sec-Fetch-Site`, or else `Origin`. A client that sends neither is no browser."""
    if origin in trusted:
        return False
    if fetch_site is not None:
        return fetch_site not in ("same-origin", "none")
    return origin is not None and origin != own_origin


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
    """Return whether it is safe to redirect to a target that a request has named."""
    absolute = _ABSOLUTE.fullmatch(target)
    return origin_of(absolute[1]) in origins if absolute else is_local(target)


def return_path(path: bytes, query: bytes) -> str:
    """Return a request's own path and query, percent-encoded, for the login page's `next`."""
    return quote(path) + (f"?{quote(query, safe='%&=+')}" if query else "")
