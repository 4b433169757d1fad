"""Online users and each day's counts. A failure to count never fails a request."""

import time
from collections.abc import Mapping
from datetime import date, timedelta, timezone

from hmdp.core.redis import Call, Key, Repository, Script, command
from hmdp.core.redis.calls import RECORD_RECENT
from hmdp.core.settings import DAY

COUNT = Script.load(__file__, "count_today")
_ONLINE_FOR = 300  # seconds after a user's last request
ONLINE = Key("login:stats:online", "zset", lambda s: _ONLINE_FOR, "online_users", site_wide=True)
DAILY = Key("login:stats:day:<date>", "hash", lambda s: 2 * DAY, "day_counts", site_wide=True)


class Stats(Repository):
    def mark_online(self, user_id: int, *other_calls: Call) -> None:
        self._store.each([self._online(user_id), *other_calls])

    def mark_offline(self, last_seen: Mapping[int, int]) -> None:
        """Take users off the online list if their `last_seen` is not recent."""
        since = time.time() - _ONLINE_FOR
        gone = (user_id for user_id, seen_at in last_seen.items() if seen_at <= since)
        self._store.each([command("ZREM", ONLINE(), user_id) for user_id in gone])

    def count_login(self, user_id: int, *other_calls: Call) -> None:
        self._store.later(self.count("logins"), self._online(user_id), *other_calls)

    def count(self, event: str) -> Call:
        return COUNT.call([_today()], event, DAILY.ttl(self._settings))

    def _online(self, user_id: int) -> Call:
        return RECORD_RECENT.call([ONLINE()], user_id, int(time.time()), _ONLINE_FOR)

    def online_users(self) -> int:
        since = int(time.time()) - _ONLINE_FOR
        return int(self._store.call("ZCOUNT", ONLINE(), f"({since}", "+inf"))

    def summary(self) -> dict[str, int]:
        logins, messages = self._store.call("HMGET", _today(), "logins", "messages")
        return {
            "onlineUsers": self.online_users(),
            "loginsToday": int(logins or 0),
            "messagesToday": int(messages or 0),
        }


def time_zone() -> str:
    """Return the zone in which days are counted, such as `UTC+08:00`."""
    return str(timezone(timedelta(seconds=time.localtime().tm_gmtoff)))


def _today() -> str:
    return DAILY(date.today().isoformat())
