"""Send each endpoint its events, and each user's in order.

A user's events for one endpoint are a queue, of which only the oldest is ever sent. They wait and
fail together, and a new one starts their retries again.
"""

import json
import logging
import random
import secrets
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial

from sqlalchemy import delete, func, or_, select, true, update
from standardwebhooks import Webhook

from hmdp.addons.dispatcher import AT_ONCE, Dispatcher, Rejection, at_once
from hmdp.addons.webhooks import endpoints
from hmdp.addons.webhooks.models import NEVER, Endpoint, Pending
from hmdp.core.db import Database, Record, Transaction
from hmdp.core.services import Services
from hmdp.core.settings import HOUR
from hmdp.web.schemas import iso_time

log = logging.getLogger(__name__)
TIMEOUT, LEASE = 15, 45  # seconds. The lease outlasts a call, even if two clocks differ by 30 s
PAUSES = (5, 10, 20, 40, 60, 120, 300, 600, 1800, *(n * HOUR for n in (1, 2, 5, 10, 14, 20, 24)))
_OVERLOADED = (None, 429, 502, 503, 504)  # after these, the whole endpoint gets a pause
_IS_ON = Endpoint.is_on == true()
_OWN_TIMES = select(Pending.due_at).where(Pending.endpoint_id == Endpoint.id)
_FIRST_DUE = _OWN_TIMES.order_by(Pending.due_at).limit(1).scalar_subquery()
_NEXT_DUE = select(func.min(_FIRST_DUE)).select_from(Endpoint).where(_IS_ON)


class Deliverer(Dispatcher):
    def __init__(self) -> None:
        super().__init__("webhooks", _NEXT_DUE, TIMEOUT, PAUSES)
        self._has_rekeyed = False

    def __call__(self, services: Services) -> None:
        if not self._has_rekeyed:
            endpoints.rekey(services)
            self._has_rekeyed = True
        super().__call__(services)

    def servers_with_work(self, services: Services) -> Iterable[str]:
        now = int(time.time())
        is_ready = _IS_ON, Endpoint.leased_until <= now, now >= _FIRST_DUE
        return (row.id for row in services.db.read(select(Endpoint.id).where(*is_ready)))

    def send_all(self, services: Services, server: str) -> None:
        db, holder, pause = services.db, secrets.token_hex(8), 0
        try:
            while not pause and (endpoint := _lease(db, server, holder)):
                if not (events := _heads_of_due_queues(db, server)):
                    break
                secret = endpoints.secret_of(services, endpoint)
                answers = at_once(partial(self._send, endpoint.url, secret), events)
                with db.transaction() as tx:
                    pause = self._record(tx, endpoint, list(zip(events, answers, strict=True)))
        finally:
            release = update(Endpoint).filter_by(id=server, leased_to=holder)
            db.write(release.values(leased_to="", leased_until=pause and int(time.time()) + pause))

    def _send(self, url: str, secret: str | None, event: Record) -> Rejection | None:
        if secret is None:
            return Rejection("no key opens its secret")
        fields = {"type": event.type, "timestamp": iso_time(event.at)}
        body, now = json.dumps(fields | {"data": json.loads(event.data)}), datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": event.message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(secret).sign(event.message_id, now, body),
        }
        return self.post(url, body, headers)

    def _record(
        self, tx: Transaction, endpoint: Record, sent: list[tuple[Record, Rejection | None]]
    ) -> int:
        """Save what became of the events, and return the seconds that the endpoint must rest."""
        own_row, pause = update(Endpoint).filter_by(id=endpoint.id), 0
        rejected = [(event, rejection) for event, rejection in sent if rejection]
        for event, rejection in rejected:
            tx.execute(own_row.values(last_error=rejection.cause))
            if rejection.status == 410:
                tx.execute(own_row.values(is_on=False))
                log.warning("The webhook %s answered 410, and is turned off", endpoint.name)
                break
            self.log_failure(f"The webhook {endpoint.name}", rejection, event.tried + 1)
            if rejection.status in _OVERLOADED:
                pause = max(pause, PAUSES[0], min(rejection.retry_after, HOUR))
        for event, outcome in sent:
            self._reschedule(tx, event, is_accepted=outcome is None)
        return pause

    def _reschedule(self, tx: Transaction, event: Record, *, is_accepted: bool) -> None:
        now, attempts = int(time.time()), event.tried + 1
        queue = update(Pending).filter_by(user_id=event.user_id, endpoint_id=event.endpoint_id)
        if is_accepted:
            tx.execute(delete(Pending).filter_by(id=event.id))
            if event.last_id > event.id:
                tx.execute(queue.where(Pending.attempts > 0).values(attempts=0, due_at=now))
        else:
            pause = self.pause_after(attempts)
            due_at = now + int(pause * random.uniform(1, 1.1)) if pause else NEVER
            seen = queue.where(Pending.id <= event.last_id)
            tx.execute(seen.values(attempts=attempts, due_at=due_at))


def _lease(db: Database, endpoint_id: str, holder: str) -> Record | None:
    """Take or renew the lease, and return the endpoint. Return None if another worker has it."""
    now = int(time.time())
    is_free = or_(Endpoint.leased_to == holder, Endpoint.leased_until <= now)
    claim = update(Endpoint).filter_by(id=endpoint_id).where(_IS_ON, is_free)
    if db.write(claim.values(leased_to=holder, leased_until=now + LEASE)):
        return db.first(select(Endpoint).filter_by(id=endpoint_id))
    return None


def _heads_of_due_queues(db: Database, endpoint_id: str) -> Sequence[Record]:
    """Return a few users' oldest events, each with the `last_id` and `tried` of their newest."""
    own = Pending.endpoint_id == endpoint_id
    due = select(Pending.user_id).where(own, Pending.due_at <= int(time.time()))
    rows = db.read(due.order_by(Pending.due_at).limit(AT_ONCE * AT_ONCE))
    if not (user_ids := list(dict.fromkeys(row.user_id for row in rows))[:AT_ONCE]):
        return []
    ends = select(
        func.min(Pending.id).label("first_id"),
        func.max(Pending.id).label("last_id"),
        func.min(Pending.attempts).label("tried"),
    )
    queues = ends.where(own, Pending.user_id.in_(user_ids)).group_by(Pending.user_id).subquery()
    heads = select(Pending.__table__, queues.c.last_id, queues.c.tried)
    # In the order of their users, so that two workers' updates cannot deadlock.
    return db.read(heads.join(queues, Pending.id == queues.c.first_id).order_by(Pending.user_id))
