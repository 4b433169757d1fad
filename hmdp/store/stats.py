"""Online users and today's counts. A failure to count never fails a request."""

import time
from contextlib import suppress
from datetime import date
from typing import Literal

from hmdp.errors import Unavailable
from hmdp.settings import Settings
from hmdp.store import keys
from hmdp.store.session_types import SessionUser
from hmdp.store.transport.connection import Script, Store

_MARK_ONLINE = Script("mark_online")
_COUNT = Script("count_today")


class Stats:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._online_window = keys.ONLINE.ttl(settings)
        self._day_ttl = keys.DAILY.ttl(settings)

    def note_activity(self, user: SessionUser) -> None:
        if user.newly_active:  # twice a minute at most
            self.mark_online(user.id)

    def mark_online(self, user_id: int) -> None:
        with suppress(Unavailable):
            now = int(time.time())
            self._store.run_hot(_MARK_ONLINE, [keys.ONLINE()], user_id, now, self._online_window)

    def count(self, event: Literal["logins", "messages"]) -> None:
        with suppress(Unavailable):
            self._store.run(_COUNT, [_today()], event, self._day_ttl)

    def online_users(self) -> int:
        since = int(time.time()) - self._online_window
        return int(self._store.call("ZCOUNT", keys.ONLINE(), f"({since}", "+inf"))

    def summary(self) -> dict[str, int]:
        logins, messages = self._store.call("HMGET", _today(), "logins", "messages")
        return {
            "onlineUsers": self.online_users(),
            "loginsToday": int(logins or 0),
            "messagesToday": int(messages or 0),
        }


def _today() -> str:
    return keys.DAILY(date.today().isoformat())
