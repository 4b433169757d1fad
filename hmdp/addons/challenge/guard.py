"""The proof of work, and who is asked for it when.

The work is in ALTCHA's format: find the counter from which PBKDF2 derives a given key.
"""

import secrets
import time
from typing import Any

from hmdp.addons.challenge import CHALLENGE, CHALLENGE_AFTER
from hmdp.addons.encryption import key_for
from hmdp.core.errors import Refusal
from hmdp.core.redis import Key, Script, Store, command
from hmdp.core.redis.calls import RECORD_RECENT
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
_ITERATIONS, _COUNTERS = 5000, 500  # a solver tries half of the counters, on average
_LIFETIME = 300  # less than that of SOLVED, or a solution would work twice
_LONGEST_SOLUTION = 2048


class ChallengeRequired(Refusal):
    code, status = "challenge_required", 403


class ChallengeGuard:
    """Spends solutions, and for CHALLENGE=auto counts the last hour's used and unused codes."""

    def __init__(self, services: Services) -> None:
        self._store, self._settings = services.store, services.settings
        self._secret_key = services.secret_key
        self._refusals = services.metrics.refusals.labels("challenge")
        self._is_auto = CHALLENGE(services.settings) == "auto"

    def admit(self, delivery_id: str, solution: str, *, is_known_device: bool) -> None:
        may_send = is_known_device or self._spend(solution)
        if self._is_auto:
            may_send = count_code(self._store, self._settings, delivery_id, is_solved=may_send)
        if not may_send:
            self._refusals.inc()
            raise ChallengeRequired

    def record_unsent(self, delivery_id: str) -> None:
        if self._is_auto:
            self._store.each([command("ZREM", UNUSED_CODES(), delivery_id)])

    def record_used(self, delivery_id: str) -> None:
        if self._is_auto:
            used = RECORD_RECENT.call([USED_CODES()], delivery_id, int(time.time()), HOUR)
            self._store.later(command("ZREM", UNUSED_CODES(), delivery_id), used)

    def _spend(self, solution: str) -> bool:
        nonce = nonce_if_solved(self._secret_key, solution) if solution else None
        ttl = SOLVED.ttl(self._settings)
        return bool(nonce and self._store.call("SET", SOLVED(nonce), 1, "NX", "EX", ttl))


def count_code(store: Store, settings: Settings, delivery_id: str, *, is_solved: bool) -> bool:
    """Count a new code as unused. Return False instead if it needs a proof of work first."""
    values = delivery_id, int(time.time()), HOUR, CHALLENGE_AFTER(settings), int(is_solved)
    return bool(store.run(_ADMIT, [UNUSED_CODES(), USED_CODES()], *values))


def new_challenge(secret_key: str | bytes) -> dict[str, Any]:
    import altcha  # here, so that the add-on does not pay for it while it is off

    # With the counter chosen here, no user is unlucky enough to wait many times the average.
    return altcha.create_challenge(
        "PBKDF2/SHA-256",
        _ITERATIONS,
        counter=secrets.randbelow(_COUNTERS),
        expires_at=int(time.time()) + _LIFETIME,
        hmac_secret=key_for(secret_key, "challenge"),
        hmac_key_secret=key_for(secret_key, "solution"),
    ).to_dict()


def nonce_if_solved(secret_key: str | bytes, payload: str) -> str | None:
    """Return the challenge's nonce if the solution is right. This checks only signatures."""
    import altcha

    if len(payload) > _LONGEST_SOLUTION:
        return None
    result = altcha.verify_solution(
        payload, key_for(secret_key, "challenge"), hmac_key_secret=key_for(secret_key, "solution")
    )
    if not result.verified:
        return None
    return altcha.Payload.from_base64(payload).challenge.parameters.nonce
