"""A copy of the blocks, for a worker that starts while the database is down."""

from collections.abc import Sequence

from hmdp.settings import Settings
from hmdp.store import keys
from hmdp.store.transport.calls import command
from hmdp.store.transport.connection import Store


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
