"""Why each phone was last refused a code or a login, for support to read.

Phones share 65,536 keys, so that a flood of refused numbers cannot fill Redis. Each key holds the
latest refusal of any of its phones.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hmdp.core.crypto import digest_of
from hmdp.core.errors import Refusal
from hmdp.core.redis import Key, Repository, command, now_ms
from hmdp.core.settings import DAY
from hmdp.core.texts import BUILT_IN

REFUSAL = Key(
    "login:refusal:<bucket>", "string", lambda s: min(s.delivery_retention, DAY), "last_refusal"
)


class LastRefusal(NamedTuple):
    cause: str  # the name of a text under [refusal]
    at_ms: int


class LastRefusals(Repository):
    @contextmanager
    def recording(self, phone: str) -> Iterator[None]:
        """Record a refusal that the block raises, if the texts explain it. This never fails."""
        try:
            yield
        except Refusal as refusal:
            if f"refusal.{refusal.message}" in BUILT_IN.by_language["en"]:
                key, owner = _place(phone)
                value = f"{owner} {refusal.message} {now_ms()}"
                self._store.later(command("SET", key, value, "EX", REFUSAL.ttl(self._settings)))
            raise

    def of(self, phone: str) -> LastRefusal | None:
        key, owner = _place(phone)
        stored = (self._store.call("GET", key) or "").split()
        return LastRefusal(stored[1], int(stored[2])) if stored[:1] == [owner] else None


def _place(phone: str) -> tuple[str, str]:
    """Return the phone's key, and what tells it from the other phones of that key."""
    digest = digest_of(phone)
    return REFUSAL(digest[:4]), digest[4:12]
