"""The pending SMS code of each phone."""

import secrets
from collections.abc import Sequence
from typing import Literal, NamedTuple

from hmdp.abuse.limits import WINDOWS, Limit
from hmdp.core.errors import Unavailable
from hmdp.core.redis import Call, Key, Repository, Script, now_ms
from hmdp.core.redis.connection import raise_any_failure
from hmdp.sms.store import latest_ids_call

_ISSUE = Script.load(__file__, "issue_code")
_JUDGE = Script.load(__file__, "judge_code", uses=WINDOWS)
_RESTORE = Script.load(__file__, "restore_code")
_MESSAGES_WITH_ONE_CODE = 5  # resends repeat a code
_LONGEST_LIFE = 600  # seconds for which resends may keep a code alive, with STRICT_SECURITY
CODE = Key("login:code:<phone>", "string", lambda s: s.code_ttl, "pending_code")
CODE_TRIES = Key(
    "login:tries:{login:code:<phone>}", "string", lambda s: s.code_ttl, "wrong_guesses"
)
KNOWN_TRIES = Key(
    "login:known-tries:{login:code:<phone>}", "string", lambda s: s.code_ttl, "known_wrong_guesses"
)
CODE_MADE_AT = Key(
    "login:made-at:{login:code:<phone>}", "string", lambda s: s.code_ttl, "code_made_at"
)


class Judgement(NamedTuple):
    delivery_ids: list[str]  # of the phone's latest messages, one of which carried the code
    outcome: Literal["right", "wrong", "none_pending", "limited"]
    attempts_left: int = 0
    remaining_ms: int = 0
    wrong_guesses: int = 0
    known_wrong_guesses: int = -1  # -1 unless a known device asked for the code


class CodeOptions(NamedTuple):
    """How a code differs from the usual one, and what is saved with it."""

    is_for_known_device: bool = False  # if True, strangers' wrong guesses cannot end it
    is_dummy: bool = False  # a dummy, for a phone with no account while sign-up is closed
    fixed: str | None = None  # a test phone's code, which replaces any pending one
    seconds_left: int | None = None  # until a test phone's code expires
    other_calls: Sequence[Call] = ()  # they share the round trip that saves it


def random_code() -> str:
    return f"{secrets.randbelow(1_000_000):06d}"


class Codes(Repository):
    def save(self, phone: str, code: str, options: CodeOptions) -> str:
        """Store the code, or keep the one that is pending. Renew the TTL, and return the code."""
        code, ttl = options.fixed or code, CODE.ttl(self._settings)
        if options.is_dummy:
            # It is random, or a Java backend that shares the key would accept the text as a code.
            code = f"unsent:{secrets.token_hex(16)}"
        ttl = min(ttl, options.seconds_left or ttl)
        flags = int(options.is_for_known_device), int(code == options.fixed)
        attempts = self._settings.code_attempts
        age = now_ms() // 1000, _LONGEST_LIFE if self._settings.strict_security else 0
        used_keys = [*_keys(phone), CODE_MADE_AT(phone)]
        issue = _ISSUE.call(used_keys, code, ttl, attempts, *flags, *age)
        return str(self._store.batch([issue, *options.other_calls])[0])

    def judge(
        self, phone: str, guess: str, limits: Sequence[Limit], *, is_known_device: bool
    ) -> Judgement:
        """Count the guess, compare it, and use a right code up, all in one step.

        A wrong one is charged to the first of `limits` that has room.
        """
        judge = _JUDGE.call(
            [*_keys(phone), *(limit.key for limit in limits)],
            guess,
            self._settings.code_attempts,
            CODE.ttl(self._settings),
            limits[0].encoded_windows,
            now_ms(),
            int(is_known_device),
        )
        # Listing the messages now saves a round trip later. The guess is judged even if that fails.
        reply, ids = self._store.each([judge, latest_ids_call(phone, _MESSAGES_WITH_ONE_CODE)])
        raise_any_failure([reply])
        return Judgement([] if isinstance(ids, Unavailable) else ids, *reply)

    def restore(self, phone: str, code: str, used: Judgement) -> None:
        counts = used.wrong_guesses, used.known_wrong_guesses
        self._store.run(_RESTORE, _keys(phone), code, used.remaining_ms, *counts)

    def discard(self, phone: str) -> None:
        self._store.call("DEL", *_keys(phone))


def _keys(phone: str) -> list[str]:
    return [CODE(phone), CODE_TRIES(phone), KNOWN_TRIES(phone)]
