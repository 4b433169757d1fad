"""The latest key audit's report, and the marks that one is running or has failed."""

from typing import Any, Literal

import orjson

from hmdp.core.redis import keys
from hmdp.core.redis.calls import command
from hmdp.core.redis.connection import Store
from hmdp.core.settings import Settings

Report = dict[str, Any]


class KeyAudits:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def save(self, report: Report) -> None:
        ttl = keys.AUDIT_REPORT.ttl(self._settings)
        self._store.call("SET", keys.AUDIT_REPORT(), orjson.dumps(report), "EX", ttl)
        self._store.call("DEL", keys.AUDIT_UNFINISHED())

    def latest(self) -> Report | None:
        report: Report | None = orjson.loads(self._store.call("GET", keys.AUDIT_REPORT()) or "null")
        return report

    def mark_running(self) -> bool:
        """False if one is running already."""
        ttl = keys.AUDIT_RUNNING.ttl(self._settings)
        return bool(self._store.call("SET", keys.AUDIT_RUNNING(), 1, "NX", "EX", ttl))

    def keep_running(self) -> None:
        """The mark is short-lived, so that it soon goes with a worker that has died."""
        ttl = keys.AUDIT_RUNNING.ttl(self._settings)
        self._store.call("SET", keys.AUDIT_RUNNING(), 1, "EX", ttl)

    def mark_stopped(self) -> None:
        self._store.call("DEL", keys.AUDIT_RUNNING())

    def mark_unfinished(self) -> None:
        """Until a report is saved. This is worth trying even while Redis is failing."""
        ttl = keys.AUDIT_UNFINISHED.ttl(self._settings)
        self._store.each([command("SET", keys.AUDIT_UNFINISHED(), 1, "EX", ttl)])

    def state(self) -> Literal["running", "failed", "done"]:
        if self._store.call("EXISTS", keys.AUDIT_RUNNING()):
            return "running"
        return "failed" if self._store.call("EXISTS", keys.AUDIT_UNFINISHED()) else "done"
