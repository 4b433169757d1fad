"""The audit trail: who did what to which account, when, and from where."""

import time
from collections.abc import Sequence

from sqlalchemy import delete, insert, select

from hmdp.common.visitor import Visitor
from hmdp.db.models import AuditEntry, db
from hmdp.flows.services import Services

PAGE_SIZE = 20
_PURGE_BATCH = 500


def record(
    services: Services, action: str, user_id: int | None, visitor: Visitor, detail: str = ""
) -> None:
    """Commits, so that the entry and the change that it describes are one transaction."""
    entry = {
        "at": int(time.time()),
        "user_id": user_id,
        "action": action,
        "actor": visitor.name or f"user:{user_id}",
        "detail": detail,
        "address": visitor.address,
        "network": visitor.network,
    }
    db.session.connection().execute(insert(AuditEntry), entry)
    if time.time() >= services.audit_purge_at:
        _purge(services)
    db.session.commit()


def recent(services: Services, user_id: int | None = None, page: int = 1) -> Sequence[AuditEntry]:
    query = select(AuditEntry).where(AuditEntry.at > _cutoff(services))
    if user_id is not None:
        query = query.where(AuditEntry.user_id == user_id)
    query = query.order_by(AuditEntry.id.desc()).limit(PAGE_SIZE).offset((page - 1) * PAGE_SIZE)
    return db.session.scalars(query).all()


def _cutoff(services: Services) -> int:
    return int(time.time()) - services.settings.audit_retention


def _purge(services: Services) -> None:
    """A small batch at a time, so that no cron job is needed and no login waits long."""
    old = select(AuditEntry.id).where(AuditEntry.at <= _cutoff(services)).limit(_PURGE_BATCH)
    ids = db.session.scalars(old).all()
    if ids:
        db.session.execute(delete(AuditEntry).where(AuditEntry.id.in_(ids)))
    services.audit_purge_at = time.time() + (0 if len(ids) == _PURGE_BATCH else 60)
