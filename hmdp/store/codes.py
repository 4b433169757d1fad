"""The pending SMS code of each phone."""

import secrets
from typing import Literal, NamedTuple

from hmdp.settings import Settings
from hmdp.store import keys
from hmdp.store.limits import Limit, now_ms
from hmdp.store.transport.calls import Script
from hmdp.store.transport.connection import Store

_ISSUE = Script("issue_code")
_JUDGE = Script("windows", "judge_code")
_RESTORE = Script("restore_code")


class Judgement(NamedTuple):
    outcome: Literal["right", "wrong", "none_pending", "limited"]
    attempts_left: int = 0
    wrong_guesses: int = 0
    remaining_ms: int = 0


def random_code() -> str:
    return f"{secrets.randbelow(1_000_000):06d}"


class Codes:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def save(self, phone: str, code: str, *, unusable: bool = False) -> str:
        """Keep the code that is pending, or else store this one. Returns it, with a full TTL."""
        if unusable:
            # Random, because a Java backend that shares the key takes any text for a guess.
            code = f"unsent:{secrets.token_hex(16)}"
        ttl = keys.CODE.ttl(self._settings)
        return str(self._store.run(_ISSUE, _keys(phone), code, ttl))

    def judge(self, phone: str, guess: str, limit: Limit) -> Judgement:
        """Count the guess, compare it, and use a right code up, all in one step."""
        reply = self._store.run(
            _JUDGE,
            [*_keys(phone), limit.key],
            guess,
            self._settings.code_attempts,
            keys.CODE.ttl(self._settings),
            limit.encoded_windows,
            now_ms(),
        )
        return Judgement(*reply)

    def restore(self, phone: str, code: str, used: Judgement) -> None:
        self._store.run(_RESTORE, _keys(phone), code, used.wrong_guesses, used.remaining_ms)

    def discard(self, phone: str) -> None:
        self._store.call("DEL", *_keys(phone))


def _keys(phone: str) -> list[str]:
    return [keys.CODE(phone), keys.CODE_TRIES(phone)]
