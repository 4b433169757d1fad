"""The audit trail: who did what to which account, when, and from where."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import insert, or_, select

from hmdp.accounts.models import AuditEntry
from hmdp.core.db import Database, Record, Transaction
from hmdp.core.db.engine import MYSQL
from hmdp.core.visitor import Visitor

PAGE_SIZE = 20
_INSERT = insert(AuditEntry)
KINDS = ("user", "admin", "support", "service")  # of actors, which are named as in `admin:7`
NewEntry = dict[str, Any]


class Page(NamedTuple):
    entries: Sequence[AuditEntry]
    has_more: bool


def new_entry(
    action: str,
    user_id: int | None,
    visitor: Visitor,
    detail: str = "",
    *,
    method: str | None = None,
    second_step: str | None = None,
    ended_address: str | None = None,
) -> NewEntry:
    return {
        "at": int(time.time()),
        "user_id": user_id,
        "action": action,
        "actor": visitor.name or f"user:{user_id}",
        "detail": detail,
        "address": visitor.address,
        "network": visitor.network,
        "method": method and str(method)[:32],  # an application may pass any name
        "second_step": second_step,
        "ended_address": ended_address,
    }


def save(tx: Transaction, entries: Sequence[NewEntry]) -> None:
    tx.execute(_INSERT, entries)


class AuditTrail:
    def __init__(self, db: Database, retention: int) -> None:
        self._db = db
        self._retention = retention

    def add(
        self,
        tx: Transaction,
        action: str,
        user_id: int | None,
        visitor: Visitor,
        detail: str = "",
        **more: str | None,
    ) -> None:
        save(tx, [new_entry(action, user_id, visitor, detail, **more)])

    def record(
        self, action: str, user_id: int | None, visitor: Visitor, detail: str = "", **more: str
    ) -> None:
        """Commit an entry by itself, for an action that changes no other row."""
        with self._db.transaction() as tx:
            self.add(tx, action, user_id, visitor, detail, **more)

    def recent(
        self,
        user_id: int | None = None,
        *,
        page: int = 1,
        action: str = "",
        actors: Sequence[str] = (),
        only_of_users: bool = False,
        since: int = 0,
        before: int = 0,
    ) -> Page:
        """Return a page of entries, newest first. In `actors`, one of KINDS matches its kind."""
        query = select(AuditEntry).where(AuditEntry.at > max(self._cutoff(), since - 1))
        if before:
            query = query.where(AuditEntry.at < before)
        if (since or before) and user_id is None:
            query = query.order_by(AuditEntry.at.desc())  # so that it starts from that index
        if user_id is not None:
            query = query.where(AuditEntry.user_id == user_id)
        elif only_of_users:
            query = query.where(AuditEntry.user_id + 0 >= 0)  # the "+ 0" avoids a sort of them all
        if action:
            query = query.where(AuditEntry.action == action)
        if actors:
            kinds = (AuditEntry.actor.startswith(each) for each in actors if each in KINDS)
            query = query.where(or_(AuditEntry.actor.in_(actors), *kinds))
        skipped = (page - 1) * PAGE_SIZE
        query = query.order_by(AuditEntry.id.desc()).limit(PAGE_SIZE + 1).offset(skipped)
        has_no_index = user_id is None and (action or actors)
        bind = {"bind": self._db.scan_engine} if has_no_index else None
        found = self._db.session.scalars(query, bind_arguments=bind).all()
        return Page(found[:PAGE_SIZE], len(found) > PAGE_SIZE)

    def pages_of(self, user_id: int) -> Iterator[Sequence[Record]]:
        """Yield all of a user's entries, newest first."""
        own = AuditEntry.user_id == user_id, AuditEntry.at > self._cutoff()
        query = select(AuditEntry).where(*own)
        for dialect in MYSQL:  # or it would read each page from the user's newest entry on
            query = query.with_hint(AuditEntry, "FORCE INDEX (hmdp_audit_user)", dialect)
        return self._db.pages(query, AuditEntry.id, descending=True)

    def has_logins_only_from_elsewhere(self, user_id: int, network: str) -> bool:
        logins = select(AuditEntry.id).where(
            AuditEntry.user_id == user_id, AuditEntry.action == "login"
        )
        from_here = logins.where(AuditEntry.network == network)
        return bool(self._db.scalar(select(logins.exists() & ~from_here.exists())))

    def _cutoff(self) -> int:
        return int(time.time()) - self._retention
