"""Hash passwords with argon2, and check them against any hash that we can read."""

import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore

from argon2 import PasswordHasher

from hmdp.accounts import hash_formats
from hmdp.core.concurrency import ConcurrencyLimit
from hmdp.core.errors import WeakPassword

SHORTEST, LONGEST = 8, 128
# OWASP's first recommended profile. The library's default takes 64 MiB and four cores a hash.
_argon2 = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


def check_length(password: str) -> None:
    if not SHORTEST <= len(unicodedata.normalize("NFC", password)) <= LONGEST:
        raise WeakPassword(field="password", shortest=SHORTEST, longest=LONGEST)


def is_outdated(stored: str) -> bool:
    return not stored.startswith("$argon2") or _argon2.check_needs_rehash(stored)


class Passwords:
    """Hashes two passwords at a time."""

    def __init__(self, slow_work: ConcurrencyLimit) -> None:
        self._slow_work = slow_work
        self._hashing = BoundedSemaphore(2)

    @contextmanager
    def hashing_slot(self) -> Iterator[None]:
        """Wait for a turn to hash. Call `hash` and `matches` only inside this block."""
        with self._slow_work.slot(), self._hashing:
            yield

    def hash(self, password: str) -> str:
        return _argon2.hash(_one_spelling(password))

    def matches(self, stored: str, password: str) -> bool:
        # We hash one spelling, and other systems the one that was typed.
        spellings = dict.fromkeys([_one_spelling(password), password])
        return any(self._matches(stored, each) for each in spellings)

    def _matches(self, stored: str, password: str) -> bool:
        if not stored.startswith("$argon2"):
            self.hash(secrets.token_hex(8))  # so that the time does not tell who has an account
        return hash_formats.matches(stored, password)


def _one_spelling(password: str) -> str:
    # Keyboards differ in how they compose accents, and in the width of Latin letters.
    return unicodedata.normalize("NFKC", password)
