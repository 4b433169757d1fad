"""Password hashes: argon2, and the tutorial's salted MD5 for reading."""

import hashlib
import hmac
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore
from time import monotonic

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from hmdp.errors import RateLimited, WeakPassword

SHORTEST, LONGEST = 8, 128
_PATIENCE, _PATIENCE_PERIOD = 0.3, 3
# OWASP's first recommended profile. The library's default takes 64 MiB and four cores a hash.
_argon2 = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


def check_strength(password: str) -> None:
    if not SHORTEST <= len(unicodedata.normalize("NFC", password)) <= LONGEST:
        raise WeakPassword(field="password", shortest=SHORTEST, longest=LONGEST)


def is_outdated(stored: str) -> bool:
    return not stored.startswith("$argon2") or _argon2.check_needs_rehash(stored)


class Passwords:
    """Hashes two passwords at a time, and keeps the queue for them from starving other requests.

    The queue is one shorter than the server's threads. The last thread may wait too, but only for
    `_PATIENCE` seconds in all: a small burst is served, and a flood is turned away.
    """

    def __init__(self, request_threads: int) -> None:
        self._queue = BoundedSemaphore(request_threads - 1)
        self._hashing = BoundedSemaphore(2)
        self._patience = _PATIENCE
        self._patience_renews_at = 0.0

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Hold this around `hash` and `matches`."""
        started = monotonic()
        if started >= self._patience_renews_at:
            self._patience, self._patience_renews_at = _PATIENCE, started + _PATIENCE_PERIOD
        admitted = self._queue.acquire(timeout=max(0, self._patience))
        self._patience -= monotonic() - started
        if not admitted:
            raise RateLimited("busy", retry_after=1)
        try:
            with self._hashing:
                yield
        finally:
            self._queue.release()

    def hash(self, password: str) -> str:
        return _argon2.hash(_one_spelling(password))

    def matches(self, stored: str, password: str) -> bool:
        if stored.startswith("$argon2"):
            try:
                return _argon2.verify(stored, _one_spelling(password))
            except (VerificationError, InvalidHashError):
                return False
        self.hash(secrets.token_hex(8))  # so that the time taken does not tell who has an account
        salt, separator, expected = stored.rpartition("@")
        actual = hashlib.md5((password + salt).encode()).hexdigest()
        return bool(separator) and hmac.compare_digest(actual.encode(), expected.lower().encode())


def _one_spelling(password: str) -> str:
    # Keyboards differ in how they compose accents, and in the width of Latin letters.
    return unicodedata.normalize("NFKC", password)
