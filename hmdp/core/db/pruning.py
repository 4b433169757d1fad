"""Deleting the rows that have aged out, in the background and a batch at a time."""

from functools import cache
from typing import Any

from sqlalchemy import Select, delete, func, select

from hmdp.core.services import Services

_BATCH = 500


def prune(services: Services, table: Any, *, before: float) -> bool:
    """Delete a batch of rows by their indexed column `at`. Return whether more may be left."""
    oldest = services.poll.latest(_oldest_in(table))
    if oldest is None or oldest >= int(before):
        return False
    old = select(table.id).where(table.at < int(before)).order_by(table.at).limit(_BATCH)
    if ids := [row.id for row in services.db.read(old)]:
        services.db.write(delete(table).where(table.id.in_(ids)))
    return len(ids) == _BATCH


@cache
def _oldest_in(table: Any) -> Select[Any]:
    return select(func.min(table.at))
