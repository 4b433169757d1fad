"""For each user, the last sweep. A device is known only if it logged in after that one.

Without the key no device is known, so whatever Redis loses errs on the strict side.
"""

from collections.abc import Sequence

from hmdp.core.redis import keys
from hmdp.core.redis.calls import Call, Script, command
from hmdp.core.redis.connection import Store
from hmdp.core.settings import Settings

_NOTE = Script("note_known")


class KnownDevices:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self.lifetime = keys.KNOWN_DEVICES.ttl(settings)

    def note(self, user_id: int, swept_at: int) -> Call:
        return _NOTE.call([keys.KNOWN_DEVICES(user_id)], swept_at, self.lifetime)

    def note_each(self, sweeps: Sequence[tuple[int, int]]) -> None:
        self._store.batch([self.note(*sweep) for sweep in sweeps])

    def any_counts(self, claims: Sequence[tuple[int, int]]) -> bool:
        calls = [command("GET", keys.KNOWN_DEVICES(user_id)) for user_id, _ in claims]
        pairs = zip(claims, self._store.batch(calls, repeatable=True), strict=True)
        return any(last is not None and seen >= int(last) for (_, seen), last in pairs)
