"""Save each event in the transaction of its change, with a row for each endpoint that wants it."""

import json
import secrets
import time
from typing import Any

from sqlalchemy import insert, select, update

from hmdp.abuse.fixed_codes import with_effective_roles
from hmdp.accounts import queries as accounts
from hmdp.accounts.events import Event
from hmdp.addons.webhooks.models import Endpoint, Pending
from hmdp.core.db import Transaction
from hmdp.core.db.pruning import prune
from hmdp.core.services import Services
from hmdp.core.settings import DAY
from hmdp.sessions.types import card
from hmdp.web.schemas import iso_time

ANY_ENDPOINT = select(Endpoint.id).exists()
_KEPT_FOR, _BATCH = 30 * DAY, 500


def record(services: Services, tx: Transaction, event: Event, user_id: int) -> None:
    endpoints = tx.execute(select(Endpoint.id, Endpoint.types, Endpoint.allow_phone))
    if not (
        wanting := [each for each in endpoints if event in each.types.split() or not each.types]
    ):
        return
    data: dict[str, Any] = {"id": user_id}
    phone = {}
    if account := accounts.reread(tx, user_id):  # unless it was deleted
        roles = sorted(with_effective_roles(services, account).roles)
        data = card(account) | {"roles": roles, "banned": bool(account.banned)}
        phone = {"phone": account.phone}
    shared = {"user_id": user_id, "type": event.value, "at": (now := int(time.time()))}
    rows = [
        {
            "endpoint_id": each.id,
            "message_id": f"msg_{secrets.token_hex(16)}",
            "data": json.dumps(data | phone if each.allow_phone else data),
            "due_at": now,
        }
        for each in wanting
    ]
    tx.execute(insert(Pending), [shared | row for row in rows])


def erase(tx: Transaction, user_id: int) -> None:
    """Leave only the id in a deleted user's waiting events."""
    # By primary key, because an update through the index could deadlock with a delivery on MySQL.
    ids = tx.scalars(select(Pending.id).filter_by(user_id=user_id).order_by(Pending.id)).all()
    for start in range(0, len(ids), _BATCH):
        some = update(Pending).where(Pending.id.in_(ids[start : start + _BATCH]))
        tx.execute(some.values(data=json.dumps({"id": user_id})))


def export(services: Services, user_id: int) -> dict[str, Any]:
    rows = services.db.read(select(Pending).filter_by(user_id=user_id).order_by(Pending.id))
    return {"webhookEvents": [{"type": row.type, "at": iso_time(row.at)} for row in rows]}


def prune_old(services: Services) -> bool:
    return prune(services, Pending, before=time.time() - _KEPT_FOR)
