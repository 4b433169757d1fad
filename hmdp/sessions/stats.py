"""Online users and each day's counts. A failure to count never fails a request."""

import time
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import product
from typing import NamedTuple

from hmdp.core.redis import keys
from hmdp.core.redis.calls import Call, Script, command
from hmdp.core.redis.connection import Store
from hmdp.core.settings import Settings
from hmdp.core.settings.types import PROVIDERS

_MARK_ONLINE = Script("note_recent")
_COUNT = Script("count_today")

CHARTED_DAYS = 14
_SENDERS = (*PROVIDERS, "custom")


class CodeCounts(NamedTuple):
    """What became of the codes that one provider was offered on one day."""

    day: date
    provider: str
    sent: int  # accepted, or with an unknown outcome
    refused: int
    delivered: int
    undelivered: int
    used: int


_EVENTS = CodeCounts._fields[2:]


class Stats:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._online_window = keys.ONLINE.ttl(settings)
        self._day_ttl = keys.DAILY.ttl(settings)
        self._chart_ttl = keys.DAILY_CODES.ttl(settings)

    def mark_online(self, user_id: int, *in_the_same_trip: Call) -> None:
        self._store.each([self._online(user_id), *in_the_same_trip])

    def mark_offline(self, last_seen: Mapping[int, int]) -> None:
        """Those of the users whose live sessions were not seen lately."""
        since = time.time() - self._online_window
        gone = (user_id for user_id, seen_at in last_seen.items() if seen_at <= since)
        self._store.each([command("ZREM", keys.ONLINE(), user_id) for user_id in gone])

    def count_login(self, user_id: int, *in_the_same_trip: Call) -> None:
        self._store.each([self._count("logins"), self._online(user_id), *in_the_same_trip])

    def message_count(self) -> Call:
        return self._count("messages")

    def code_count(self, event: str, provider: str, asked_at_ms: int) -> Call:
        """Every event counts on the day of the send, so that a day's shares add up."""
        key = keys.DAILY_CODES(date.fromtimestamp(asked_at_ms / 1000).isoformat())
        return _COUNT.call([key], f"{provider}:{event}", self._chart_ttl)

    def add(self, counts: Sequence[Call]) -> None:
        self._store.each(counts)

    def code_counts(self) -> list[CodeCounts]:
        """Newest first. A provider has a row only for the days on which it was used."""
        days = [date.today() - timedelta(back) for back in range(CHARTED_DAYS)]
        rows = list(product(days, _SENDERS))
        replies = self._store.batch(
            [
                command("HMGET", keys.DAILY_CODES(str(day)), *(f"{name}:{e}" for e in _EVENTS))
                for day, name in rows
            ]
        )
        return [
            CodeCounts(*row, *(int(count or 0) for count in counts))
            for row, counts in zip(rows, replies, strict=True)
            if any(counts)
        ]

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
