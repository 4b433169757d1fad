"""HTTP calls to other servers, each with a total deadline."""

import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import urllib3

from hmdp.core.deadline import Deadline, Overdue, Stuck

_LARGEST_ANSWER = 64 * 1024
_ADDRESS = re.compile(r"https?://[\w.:\[\]-]{1,255}([/?][\w.~:/?@!$&'()+,;=%-]{0,500})?", re.ASCII)


def host_in(address: str) -> str | None:
    """Return the host of an address that an admin has typed, or None if that is not one address."""
    with suppress(ValueError):  # a port or an IPv6 address that is not one
        if _ADDRESS.fullmatch(address) and ",http" not in address and urlsplit(address).port != 0:
            return urlsplit(address).hostname
    return None


class Answer(NamedTuple):
    status: int
    body: bytes
    headers: Mapping[str, str]


class NoAnswer(Exception):
    """Names only the kind of failure, since urllib3's message would quote the URL's query."""


class Outbound:
    """HTTP calls that follow no redirect."""

    def __init__(self, seconds: float) -> None:
        self._deadline = Deadline(seconds, hangs_up=True)
        self._seconds = seconds

    @cached_property
    def _http(self) -> urllib3.PoolManager:
        # urllib3's own TLS context fails if gevent has patched `ssl` since urllib3 was imported.
        tls = ssl.create_default_context()
        return urllib3.PoolManager(timeout=self._seconds, retries=False, maxsize=8, ssl_context=tls)

    def request(self, method: str, url: str, **options: Any) -> Answer:
        def call() -> Answer:
            with self._http.request(method, url, preload_content=False, **options) as response:
                return Answer(response.status, response.read(_LARGEST_ANSWER), response.headers)

        try:
            return self._deadline.run(call)
        except (urllib3.exceptions.HTTPError, Overdue, Stuck) as error:
            kind = "timeout" if isinstance(error, Overdue) else type(error).__name__
        raise NoAnswer(kind)
