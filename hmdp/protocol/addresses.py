"""Normalise a client's address, however the proxy wrote it."""

import re
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network

UNKNOWN = "unknown"
_UNIX_SOCKET = ("", "<local>", "localhost")  # what servers give as a Unix socket's peer
_PLAIN_IPV4 = re.compile(r"\.".join(["(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"] * 4))
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([0-9.]+):\d+")


def canonical_address(written: str) -> str:
    """Return the bare IP address. Unreadable ones all become `unknown`, and share one limit."""
    written = written.strip()
    if _PLAIN_IPV4.fullmatch(written):  # the usual case, which skips the slow parser
        return written
    if written in _UNIX_SOCKET:
        return "127.0.0.1"
    if match := _WITH_PORT.fullmatch(written):
        written = match[1] or match[2]
    try:
        address = ip_address(written.partition("%")[0])
    except ValueError:
        return UNKNOWN
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return str(address.ipv4_mapped)
    return str(address)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def network_of(address: str) -> str | None:
    """Return what limits and alerts count by: an IPv4 address, or an IPv6 /64.

    Loopback gives None, because behind a proxy that forwards no address, everybody has it.
    """
    if address.startswith("127.") or address == "::1":
        return None
    return str(ip_network((address, 64), strict=False)) if ":" in address else address
