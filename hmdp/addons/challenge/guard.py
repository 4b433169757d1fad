"""Who is asked for a proof of work, and when."""

import time

from hmdp.addons.challenge.work import nonce_if_solved
from hmdp.core.errors import ChallengeRequired
from hmdp.core.redis.calls import NOTE_RECENT, Script, command
from hmdp.core.redis.connection import Store
from hmdp.core.redis.keys import Key
from hmdp.core.services import Services
from hmdp.core.settings import HOUR, Settings

_ADMIT = Script.load(__file__, "admit_code")
SOLVED = Key("login:challenge:solved:<random>", "string", lambda s: 600, "spent_solution")
UNUSED_CODES = Key(
    "login:challenge:{codes}:unused", "zset", lambda s: HOUR, "unused_codes", site_wide=True
)
USED_CODES = Key(
    "login:challenge:{codes}:used", "zset", lambda s: HOUR, "used_codes", site_wide=True
)


class Challenges:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._window = UNUSED_CODES.ttl(settings)

    def spend(self, nonce: str) -> bool:
        """False if it was spent before."""
        ttl = SOLVED.ttl(self._settings)
        return bool(self._store.call("SET", SOLVED(nonce), 1, "NX", "EX", ttl))

    def admit(self, delivery_id: str, *, is_proved: bool) -> bool:
        """Count a new code as unused. False, and nothing is counted, if it needs a proof first."""
        both, most = [UNUSED_CODES(), USED_CODES()], self._settings.challenge_after
        values = delivery_id, int(time.time()), self._window, most, int(is_proved)
        return bool(self._store.run(_ADMIT, both, *values))

    def note_unsent(self, delivery_id: str) -> None:
        self._store.each([command("ZREM", UNUSED_CODES(), delivery_id)])

    def note_used(self, delivery_id: str) -> None:
        used = NOTE_RECENT.call([USED_CODES()], delivery_id, int(time.time()), self._window)
        self._store.each([command("ZREM", UNUSED_CODES(), delivery_id), used])


class ChallengeGuard:
    def __init__(self, services: Services) -> None:
        self._secret_key = services.secret_key
        self._refusals = services.metrics.refusals.labels("challenge")
        self._challenges = Challenges(services.store, services.settings)
        self._is_auto = services.settings.challenge == "auto"

    def admit(self, delivery_id: str, proof: str, *, is_known_device: bool) -> None:
        may_send = is_known_device or self._spend(proof)
        if self._is_auto:
            may_send = self._challenges.admit(delivery_id, is_proved=may_send)
        if not may_send:
            self._refusals.inc()
            raise ChallengeRequired

    def note_unsent(self, delivery_id: str) -> None:
        if self._is_auto:
            self._challenges.note_unsent(delivery_id)

    def note_used(self, delivery_id: str) -> None:
        if self._is_auto:
            self._challenges.note_used(delivery_id)

    def _spend(self, proof: str) -> bool:
        nonce = nonce_if_solved(self._secret_key, proof) if proof else None
        return nonce is not None and self._challenges.spend(nonce)
