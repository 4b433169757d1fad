"""Audit every key in Redis, and repair our own on request."""

import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Any, Literal

import orjson

from hmdp.core.errors import Failure, RateLimited, Unavailable
from hmdp.core.redis import Key, Repository, keys
from hmdp.core.services import Services
from hmdp.core.settings import DAY
from hmdp.ops.key_audit.report import Tally, is_fixable
from hmdp.ops.key_audit.walk import KeyFacts, Walk
from hmdp.sessions.revocation.confirm import restore_index_entry
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import Session

Report = dict[str, Any]
AUDIT_REPORT = Key(
    "login:audit:latest", "string", lambda s: 30 * DAY, "latest_audit", site_wide=True
)
AUDIT_RUNNING = Key("login:audit:running", "string", lambda s: 10, "audit_running")
AUDIT_UNFINISHED = Key("login:audit:unfinished", "string", lambda s: 30 * DAY, "audit_unfinished")


class KeyAudits(Repository):
    """The latest report, and the keys which say that an audit is running or has not finished."""

    def save(self, report: Report) -> None:
        self.set(AUDIT_REPORT, orjson.dumps(report))
        self._store.call("DEL", AUDIT_UNFINISHED())

    def latest(self) -> Report | None:
        report: Report | None = orjson.loads(self._store.call("GET", AUDIT_REPORT()) or "null")
        return report

    def set(self, key: Key, value: object = 1, *options: str) -> bool:
        return bool(self._store.call("SET", key(), value, *options, "EX", key.ttl(self._settings)))

    def state(self) -> Literal["running", "failed", "done"]:
        if self._store.call("EXISTS", AUDIT_RUNNING()):
            return "running"
        return "failed" if self._store.call("EXISTS", AUDIT_UNFINISHED()) else "done"


def run(services: Services, fix: bool, progress: Callable[[int], object]) -> dict[str, Any]:
    try:
        report = _walk(services, fix, progress)
    except Exception:
        with suppress(Unavailable):
            services[KeyAudits].set(AUDIT_UNFINISHED)
        raise
    with suppress(Unavailable):  # a full Redis is when the report is needed most
        services[KeyAudits].save(report)
    return report


def _walk(services: Services, fix: bool, progress: Callable[[int], object]) -> dict[str, Any]:
    tally = Tally()
    with services.store.masters() as masters:
        for master in masters.values():
            walk = Walk(master, services.settings.token_prefix)
            for batch in walk:
                for key in batch:
                    tally.add(key)
                    if fix and key.ttl_ms == -1 and key.declared and is_fixable("no_ttl", key):
                        _restore_ttl(services, key, key.declared)
                        tally.fixed("no_ttl")
                _check_index(services, batch, tally, fix)
                progress(len(batch))
            tally.unknowns |= walk.unknowns
    return tally.finish()


def start_in_background(services: Services, *, fix: bool) -> None:
    audits = services[KeyAudits]
    if not audits.set(AUDIT_RUNNING, 1, "NX"):
        raise RateLimited("audit_running", retry_after=10)
    with suppress(Unavailable):  # set now, as nothing can be once Redis or this worker has failed
        audits.set(AUDIT_UNFINISHED)

    def audit() -> None:
        with suppress(Unavailable):  # already logged by the store
            try:
                # The key expires soon unless it is renewed, so it goes with a worker that dies.
                run(services, fix, lambda _: audits.set(AUDIT_RUNNING))
            finally:
                services.store.call("DEL", AUDIT_RUNNING())

    Thread(target=audit, name="key-audit", daemon=True).start()


def _restore_ttl(services: Services, key: KeyFacts, declared: keys.Key) -> None:
    ttl = declared.ttl(services.settings)
    if declared in services[Sessions].declared_keys:
        [session] = services[Sessions].read([services[Sessions].session_key_of(key.name)])
        if session and session.deadline:
            ttl = min(session.idle, session.deadline - int(time.time()))
    services.store.restore_ttl(key.name, ttl)


def _restore_index_entry(services: Services, session: Session) -> None:
    if session.deadline:
        restore_index_entry(services, session)
    elif adopt := services[Sessions].adopter:
        adopt(session.user_id, session.key, in_use=False)


def _check_index(services: Services, batch: list[KeyFacts], tally: Tally, fix: bool) -> None:
    sessions = services[Sessions]
    hashes = (k for k in batch if k.declared in sessions.declared_keys and k.type == "hash")
    found = {sessions.session_key_of(key.name): key for key in hashes}
    if suspects := sessions.unindexed(list(found)):
        time.sleep(0.05)  # a login or logout under way is between its two steps; look again
        for session in sessions.unindexed([session.key for session in suspects]):
            tally.flag("unindexed", found[session.key])
            if fix:
                with suppress(Failure):  # it stays in the report as not fixed
                    _restore_index_entry(services, session)
                    tally.fixed("unindexed")
