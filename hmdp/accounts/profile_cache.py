"""Public profiles, cached in Redis and for one second in the process.

The first request to miss puts a lease in the key and loads the profile, while the others wait. It
stores the result only if its lease is still there. An edit deletes the key, so nothing stale is
kept.
"""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any

import orjson
from cachetools import TTLCache

from hmdp.core.errors import Unavailable
from hmdp.core.redis import Key, Repository, Script, Store, command, keys
from hmdp.core.redis.keys import jittered
from hmdp.core.settings import Settings

Profile = dict[str, Any] | None
_FILL = Script.load(__file__, "fill_cache")
_LEASE, _LEASE_TTL = "lease:", 5
_UNKNOWN_TTL = 30
_POLLS, _POLL_INTERVAL = 100, 0.01
CACHED_USER = Key(
    "login:cache:user:<id>", "string", lambda s: s.profile_cache_ttl, "cached_user", jittered=True
)
CACHED_INFO = Key(
    "login:cache:info:<id>", "string", lambda s: s.profile_cache_ttl, "cached_info", jittered=True
)


class ProfileCache(Repository):
    def __init__(self, store: Store, settings: Settings) -> None:
        super().__init__(store, settings)
        self._local: TTLCache[str, str] = TTLCache(maxsize=1024, ttl=1, timer=time.time)
        self._lock = Lock()

    def get(self, kind: keys.Key, user_id: int, load: Callable[[int], Profile]) -> Profile:
        key = kind(user_id)
        with self._lock:
            text = self._local.get(key)
        if text is None:
            text = self._shared(kind, key, lambda: orjson.dumps(load(user_id)).decode())
            with self._lock:
                self._local[key] = text
        profile: Profile = orjson.loads(text)
        return profile

    def forget(self, *user_ids: int, later: bool = False) -> None:
        names = [kind(each) for each in user_ids for kind in (CACHED_USER, CACHED_INFO)]
        deletions = [command("DEL", key) for key in names]
        if later:
            self._store.later(*deletions)
        else:
            self._store.batch(deletions)
        with self._lock:
            for key in names:
                self._local.pop(key, None)

    def _shared(self, kind: keys.Key, key: str, load: Callable[[], str]) -> str:
        lease = _LEASE + secrets.token_hex(8)
        # When Redis is full or the rebuilder is stuck, the database answers.
        with suppress(Unavailable):
            for _ in range(_POLLS):
                text = self._store.call("GET", key)
                if text is None and self._store.call("SET", key, lease, "NX", "EX", _LEASE_TTL):
                    break
                if text and not text.startswith(_LEASE):
                    return str(text)
                time.sleep(_POLL_INTERVAL)
        text = ""
        try:
            text = load()
            return text
        finally:
            ttl = _UNKNOWN_TTL if text == "null" else kind.ttl(self._settings)
            with suppress(Unavailable):
                self._store.run(_FILL, [key], lease, text, jittered(ttl, self._settings))
