"""Online users and today's counts. A failure to count never fails a request."""

import time
from datetime import date

from hmdp.settings import Settings
from hmdp.store import keys
from hmdp.store.transport.calls import Call, Script
from hmdp.store.transport.connection import Store

_MARK_ONLINE = Script("mark_online")
_COUNT = Script("count_today")


class Stats:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._online_window = keys.ONLINE.ttl(settings)
        self._day_ttl = keys.DAILY.ttl(settings)

    def mark_online(self, user_id: int, *in_the_same_trip: Call) -> None:
        self._store.each([self._online(user_id), *in_the_same_trip])

    def count_login(self, user_id: int) -> None:
        self._store.each([self._count("logins"), self._online(user_id)])

    def count_message(self) -> None:
        self._store.each([self._count("messages")])

    def _online(self, user_id: int) -> Call:
        return _MARK_ONLINE.call([keys.ONLINE()], user_id, int(time.time()), self._online_window)

    def _count(self, event: str) -> Call:
        return _COUNT.call([_today()], event, self._day_ttl)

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
