"""Tell each client that a session has ended. The work is a row, so any worker can retry it."""

import time
from collections.abc import Iterable
from functools import partial
from urllib.parse import urlencode

from authlib.oidc.backchannel import create_logout_token
from sqlalchemy import ColumnElement, delete, func, select, true, update

from hmdp.addons.dispatcher import AT_ONCE, Dispatcher, Rejection, at_once
from hmdp.addons.oidc import clients, signing
from hmdp.addons.oidc.models import Grant, Watch
from hmdp.core.db import Record
from hmdp.core.services import Services

TIMEOUT = 3
PAUSES = (10, 30, 120, 600)  # seconds before each retry
_NEXT_DUE = select(func.min(Watch.due_at)).where(Watch.has_ended == true())
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class Notifier(Dispatcher):
    def __init__(self) -> None:
        super().__init__("backchannel", _NEXT_DUE, TIMEOUT, PAUSES)

    def servers_with_work(self, services: Services) -> Iterable[str]:
        waiting = services.db.read(select(Watch.client_id).where(*_due()).distinct())
        return (row.client_id for row in waiting)

    def send_all(self, services: Services, server: str) -> None:
        own = select(Watch).where(Watch.client_id == server).order_by(Watch.due_at).limit(AT_ONCE)
        while due := services.db.read(own.where(*_due())):
            at_once(partial(self._tell, services), due)

    def _tell(self, services: Services, watch: Record) -> None:
        attempts = watch.attempts + 1
        pause = self.pause_after(attempts)
        # List them first. A session that has only lost a role may log in to the client again.
        own = {name: getattr(watch, name) for name in ("user_id", "session_id", "client_id")}
        grant_ids = [row.id for row in services.db.read(select(Grant.id).filter_by(**own))]
        if not _claim(services, watch, pause or PAUSES[-1]):
            return
        client = clients.find(services, watch.client_id)
        # If there are more attempts than allowed, the worker that made the last one has died.
        may_call = client and client.backchannel_uri and watch.attempts <= len(PAUSES)
        if client and may_call and (rejection := self._post(services, client, watch)):
            self.log_failure(f"The back-channel logout of {client.name}", rejection, attempts)
            if pause:
                return
        with services.db.transaction() as tx:
            tx.execute(delete(Grant).where(Grant.id.in_(grant_ids)))
            tx.execute(delete(Watch).where(*_row_of(watch)))

    def _post(self, services: Services, client: Record, watch: Record) -> Rejection | None:
        key = signing.signing_key(services)
        token = create_logout_token(
            clients.issuer(services), client.id, key, sub=str(watch.user_id), sid=watch.session_id
        )
        return self.post(client.backchannel_uri, urlencode({"logout_token": token}), _FORM)


def _due() -> list[ColumnElement[bool]]:
    return [Watch.has_ended == true(), Watch.due_at <= int(time.time())]


def _claim(services: Services, watch: Record, pause: int) -> bool:
    """Count an attempt and schedule the next. Return False if another worker was quicker."""
    claim = update(Watch).where(*_row_of(watch), Watch.attempts == watch.attempts)
    later = {"attempts": watch.attempts + 1, "due_at": int(time.time()) + pause}
    return bool(services.db.write(claim.values(later)))


def _row_of(watch: Record) -> list[ColumnElement[bool]]:
    """Match the watch, unless a new login has taken its place."""
    own = Watch.session_id == watch.session_id, Watch.client_id == watch.client_id
    return [*own, Watch.has_ended == true()]
