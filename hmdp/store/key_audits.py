"""The latest key audit's report, and the mark that one is running."""

from typing import Any

import orjson

from hmdp.settings import Settings
from hmdp.store import keys
from hmdp.store.transport.connection import Store

Report = dict[str, Any]


class KeyAudits:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def save(self, report: Report) -> None:
        ttl = keys.AUDIT_REPORT.ttl(self._settings)
        self._store.call("SET", keys.AUDIT_REPORT(), orjson.dumps(report), "EX", ttl)

    def latest(self) -> Report | None:
        report: Report | None = orjson.loads(self._store.call("GET", keys.AUDIT_REPORT()) or "null")
        return report

    def mark_running(self) -> bool:
        """False if one is running already."""
        ttl = keys.AUDIT_RUNNING.ttl(self._settings)
        return bool(self._store.call("SET", keys.AUDIT_RUNNING(), 1, "NX", "EX", ttl))

    def mark_finished(self) -> None:
        self._store.call("DEL", keys.AUDIT_RUNNING())

    def is_running(self) -> bool:
        return bool(self._store.call("EXISTS", keys.AUDIT_RUNNING()))
