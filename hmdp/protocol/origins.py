"""The cross-origin check, shared by the application, /auth/verify and the middleware."""

from collections.abc import Container

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})


def origin_of(url: str) -> str:
    """Spell an address the way browsers do in `Origin`."""
    scheme, _, rest = url.lower().partition("://")
    default_port = {"http": ":80", "https": ":443"}.get(scheme, "")
    return f"{scheme}://{rest.partition('/')[0].removesuffix(default_port)}"


def host_of(url: str) -> str:
    """Unlike `urlsplit`, it takes any text. Of an IPv6 address it gives only the start."""
    return origin_of(url).partition("://")[2].partition(":")[0]


def is_under(url: str, domain: str) -> bool:
    """Whether a cookie for that domain reaches the address."""
    return f".{host_of(url)}".endswith(f".{domain}")


def is_cross_origin(
    fetch_site: str | None, origin: str | None, own_origin: str, trusted: Container[str]
) -> bool:
    """Judge by `Sec-Fetch-Site`, else by `Origin`. A client that sends neither is no browser."""
    if origin in trusted:
        return False
    if fetch_site is not None:
        return fetch_site not in ("same-origin", "none")
    return origin is not None and origin != own_origin
