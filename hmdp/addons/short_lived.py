"""Short-lived values in Redis, such as tickets. A key holds only a digest of the value's name."""

import math
import time
from typing import Any

import orjson

from hmdp.core.crypto import digest_of
from hmdp.core.redis import Key
from hmdp.core.services import Services


class ShortLived:
    def __init__(self, services: Services, key: Key) -> None:
        self._store = services.store
        self._key = key
        self.lifetime = key.ttl(services.settings)

    def put(
        self, name: str, value: Any, *, since: float | None = None, at_most: float = math.inf
    ) -> None:
        """Store a value. With `since`, its lifetime counts from that time instead of now."""
        until = (since or time.time()) + min(self.lifetime, at_most)
        if (left := int(until - time.time() + 0.5)) > 0:
            self._store.call("SET", self._key_of(name), orjson.dumps([until, value]), "EX", left)

    def get(self, name: str) -> Any:
        until, value = orjson.loads(self._store.call("GET", self._key_of(name)) or "[0, null]")
        return value if time.time() < until else None

    def take(self, name: str) -> bool:
        """Delete a value. Return False if it was gone already, as for the loser of a race."""
        return bool(self._store.call("DEL", self._key_of(name)))

    def mark(self, name: str) -> bool:
        """Set a flag, and return False if it was set before."""
        return bool(self._store.call("SET", self._key_of(name), 1, "NX", "EX", self.lifetime))

    def _key_of(self, name: str) -> str:
        return self._key(digest_of(name)[:40])
