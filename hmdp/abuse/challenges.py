"""The solutions that are spent, and the last hour's count of used and unused codes."""

import time

from hmdp.core.redis import keys
from hmdp.core.redis.calls import Script, command
from hmdp.core.redis.connection import Store
from hmdp.core.settings import Settings

_ADMIT = Script("admit_code")
_NOTE = Script("note_recent")


class Challenges:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._window = keys.UNUSED_CODES.ttl(settings)

    def spend(self, nonce: str) -> bool:
        """False if it was spent before."""
        ttl = keys.SOLVED.ttl(self._settings)
        return bool(self._store.call("SET", keys.SOLVED(nonce), 1, "NX", "EX", ttl))

    def admit(self, delivery_id: str, *, is_proved: bool) -> bool:
        """Count a new code as unused. False, and nothing is counted, if it needs a proof first."""
        both, most = [keys.UNUSED_CODES(), keys.USED_CODES()], self._settings.challenge_after
        values = delivery_id, int(time.time()), self._window, most, int(is_proved)
        return bool(self._store.run(_ADMIT, both, *values))

    def note_unsent(self, delivery_id: str) -> None:
        self._store.each([command("ZREM", keys.UNUSED_CODES(), delivery_id)])

    def note_used(self, delivery_id: str) -> None:
        used = _NOTE.call([keys.USED_CODES()], delivery_id, int(time.time()), self._window)
        self._store.each([command("ZREM", keys.UNUSED_CODES(), delivery_id), used])
