"""What became of each day's codes, by provider. A failure to count never fails a request."""

from datetime import date, timedelta
from itertools import product
from typing import NamedTuple

from hmdp.core.redis import Call, Key, Repository, command
from hmdp.core.settings import DAY
from hmdp.core.settings.types import PROVIDERS
from hmdp.sessions.stats import COUNT

CHARTED_DAYS = 14
_SENDERS = (*PROVIDERS, "custom")
DAILY_CODES = Key(
    "login:stats:codes:<date>", "hash", lambda s: 15 * DAY, "day_codes", site_wide=True
)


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


class CodeStats(Repository):
    def code_count(self, event: str, provider: str, asked_at_ms: int) -> Call:
        """Return the call that counts an event on the day of its send, so that shares add up."""
        key = DAILY_CODES(date.fromtimestamp(asked_at_ms / 1000).isoformat())
        return COUNT.call([key], f"{provider}:{event}", DAILY_CODES.ttl(self._settings))

    def code_counts(self) -> list[CodeCounts]:
        """Return a row for each day and each provider that was used on it, newest first."""
        days = [date.today() - timedelta(back) for back in range(CHARTED_DAYS)]
        rows = list(product(days, _SENDERS))
        replies = self._store.batch(
            [
                command("HMGET", DAILY_CODES(str(day)), *(f"{name}:{e}" for e in _EVENTS))
                for day, name in rows
            ]
        )
        return [
            CodeCounts(*row, *(int(count or 0) for count in counts))
            for row, counts in zip(rows, replies, strict=True)
            if any(counts)
        ]
