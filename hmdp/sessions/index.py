"""Each user's index: the keys of their sessions, oldest first."""

import random
import time
from collections.abc import Iterable

from hmdp.core.redis import Key, Repository, Script, command, now_ms
from hmdp.core.settings import HOUR

_ADD = Script.load(__file__, "index_session")
_SAMPLE = 20
_MOST_ARGUMENTS = 1000
USER_INDEX = Key("login:user:<id>", "zset", lambda s: s.session_lifetime + HOUR, "sessions_of_user")


class SessionIndex(Repository):
    def add(self, user_id: int, key: str, score: int | None = None, deadline: int = 0) -> int:
        """Add a session, as the newest if it has no `score`. Return the size of the index."""
        ttl = max(USER_INDEX.ttl(self._settings), deadline - int(time.time()))
        placed = "" if score is None else score
        return int(self._store.run(_ADD, [USER_INDEX(user_id)], key, ttl, now_ms(), placed))

    def remove(self, keys_by_user: dict[int, list[str]]) -> None:
        self._store.batch(
            [
                command("ZREM", USER_INDEX(user_id), *keys[start : start + _MOST_ARGUMENTS])
                for user_id, keys in keys_by_user.items()
                for start in range(0, len(keys), _MOST_ARGUMENTS)
            ]
        )

    def holds(self, entries: Iterable[tuple[int, str]]) -> list[bool]:
        """For each user's id and session key, return whether the index has it."""
        calls = [
            command("ZSCORE", USER_INDEX(i), key, ignore_wrong_type=True) for i, key in entries
        ]
        return [score is not None for score in self._store.batch(calls, repeatable=True)]

    def session_keys(self, user_id: int) -> list[str]:
        return self.keys_of_each([user_id])[0]

    def keys_of_each(
        self, user_ids: Iterable[int], *, only_newest: bool = False
    ) -> list[list[str]]:
        first = -_SAMPLE if only_newest else 0
        return self._store.batch([command("ZRANGE", USER_INDEX(i), first, -1) for i in user_ids])

    def sample(self, user_id: int, count: int) -> list[str]:
        """Return a few adjacent keys from a random place in an index of `count` entries."""
        first = random.randrange(0, count, _SAMPLE)
        return list(self._store.call("ZRANGE", USER_INDEX(user_id), first, first + _SAMPLE - 1))
