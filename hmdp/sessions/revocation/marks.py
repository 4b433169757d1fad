"""Each master's mark: which of the recorded endings have been applied to its data.

A failover or a restore takes the mark back with the data, so it shows what was lost.
"""

from collections import defaultdict

from hmdp.core.errors import Unavailable
from hmdp.core.redis import keys
from hmdp.core.redis.calls import Script, command
from hmdp.core.redis.connection import Store
from hmdp.core.settings import Settings

_MOVE = Script("move_mark")


class Marks:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._ttl = keys.MARK.ttl(settings)

    def read(self, site: str) -> dict[str, list[str]]:
        """Each value, and the marks that have it. A master that does not answer is left out."""
        names = [keys.MARK(f"{site}:{{{tag}}}") for tag in self._store.hash_tags()]
        values = self._store.each([command("GET", name) for name in names], repeatable=True)
        found = defaultdict(list)
        for name, value in zip(names, values, strict=True):
            if not isinstance(value, Unavailable):
                found[value or ""].append(name)
        return found

    def move(self, names: list[str], old: str, new: str) -> bool:
        """False if one of them no longer has the value `old`."""
        return all(self._store.batch([_MOVE.call([name], old, new, self._ttl) for name in names]))
