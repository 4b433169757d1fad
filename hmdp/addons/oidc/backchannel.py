"""Tell each client that a session has ended. The work is a row, so any worker can retry it."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Thread
from urllib.parse import urlencode

from authlib.oidc.backchannel import create_logout_token
from sqlalchemy import ColumnElement, delete, func, select, true, update

from hmdp.addons.oidc import clients, signing
from hmdp.addons.oidc.models import Grant, Watch
from hmdp.addons.outbound import NoAnswer, Outbound
from hmdp.core.db import Record
from hmdp.core.errors import Failure
from hmdp.core.services import Services

log = logging.getLogger(__name__)
TIMEOUT = 3
PAUSES = (10, 30, 120, 600)  # seconds before each retry
_AT_ONCE = 8  # calls to one client
_NEXT_DUE = select(func.min(Watch.due_at)).where(Watch.has_ended == true())
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class Notifier:
    def __init__(self) -> None:
        self._http = Outbound(TIMEOUT)
        self._busy: dict[str, Thread] = {}

    def __call__(self, services: Services) -> None:
        """Start a thread for each client with work due, so that a slow one delays no other."""
        next_due = services.poll.latest(_NEXT_DUE)
        if next_due is None or next_due > time.time():
            return
        waiting = services.db.read(select(Watch.client_id).where(*_due()).distinct())
        self._busy = {name: thread for name, thread in self._busy.items() if thread.is_alive()}
        for client_id in {row.client_id for row in waiting} - self._busy.keys():
            work = partial(self._tell_all, services, client_id)
            self._busy[client_id] = Thread(target=work, name="backchannel", daemon=True)
            self._busy[client_id].start()

    def _tell_all(self, services: Services, client_id: str) -> None:
        with suppress(Failure), ThreadPoolExecutor(_AT_ONCE) as threads:  # the next run retries
            while due := _next_batch(services, client_id):
                try:
                    calls = threads.map(partial(self._tell, services), due)
                except RuntimeError:  # this process is exiting, so another will do the rest
                    return
                list(calls)

    def _tell(self, services: Services, watch: Record) -> None:
        if not _claim(services, watch):
            return
        client = clients.find(services, watch.client_id)
        # If there are more attempts than allowed, the worker that made the last one has died.
        if client and client.backchannel_uri and watch.attempts <= len(PAUSES):
            failure = self._post(services, client, watch)
            will_retry = watch.attempts < len(PAUSES)
            if failure:
                sequel = "It will be tried again" if will_retry else "That was the last try"
                log.warning(
                    "The back-channel logout of %s failed (%s). %s", client.name, failure, sequel
                )
                if will_retry:
                    return
        with services.db.transaction() as tx:
            own = Grant.user_id == watch.user_id, Grant.session_id == watch.session_id
            tx.execute(delete(Grant).where(*own, Grant.client_id == watch.client_id))
            tx.execute(delete(Watch).where(*_row_of(watch)))

    def _post(self, services: Services, client: Record, watch: Record) -> str | None:
        """Send the logout token, and return what went wrong, if anything did."""
        key = signing.signing_key(services)
        token = create_logout_token(
            clients.issuer(services), client.id, key, sub=str(watch.user_id), sid=watch.session_id
        )
        body = urlencode({"logout_token": token})
        try:
            status, _ = self._http.request("POST", client.backchannel_uri, body=body, headers=_FORM)
        except NoAnswer as failure:
            return str(failure)
        return None if 200 <= status < 300 else f"HTTP {status}"


def _due() -> list[ColumnElement[bool]]:
    return [Watch.has_ended == true(), Watch.due_at <= int(time.time())]


def _next_batch(services: Services, client_id: str) -> Sequence[Record]:
    own = select(Watch).where(*_due(), Watch.client_id == client_id)
    return services.db.read(own.order_by(Watch.due_at).limit(_AT_ONCE))


def _claim(services: Services, watch: Record) -> bool:
    """Count an attempt and schedule the next. Return False if another worker was quicker."""
    pause = PAUSES[min(watch.attempts, len(PAUSES) - 1)]
    claim = update(Watch).where(*_row_of(watch), Watch.attempts == watch.attempts)
    later = {"attempts": watch.attempts + 1, "due_at": int(time.time()) + pause}
    return bool(services.db.write(claim.values(later)))


def _row_of(watch: Record) -> list[ColumnElement[bool]]:
    return [Watch.session_id == watch.session_id, Watch.client_id == watch.client_id]
