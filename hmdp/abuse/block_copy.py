"""A copy of the blocks, for a worker that starts while the database is down."""

from collections.abc import Sequence

from hmdp.core.redis import keys
from hmdp.core.redis.calls import command
from hmdp.core.redis.connection import Store
from hmdp.core.settings import Settings


class BlockCopy:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._ttl = keys.BLOCKS.ttl(settings)

    def read(self) -> list[str]:
        return str(self._store.call("GET", keys.BLOCKS()) or "").split()

    def write(self, patterns: Sequence[str]) -> None:
        """A failure is ignored, as the copy is written again every minute."""
        save = command("SET", keys.BLOCKS(), " ".join(patterns), "EX", self._ttl)
        self._store.each([save if patterns else command("DEL", keys.BLOCKS())])
