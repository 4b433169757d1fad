"""Add, list, retry and remove the addresses that events are sent to."""

import secrets
from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import Delete, Update, delete, func, select, update

from hmdp.accounts.audit import AuditTrail
from hmdp.addons.encryption import decrypt, encrypt
from hmdp.addons.outbound import host_in
from hmdp.addons.webhooks.models import NEVER, Endpoint, Pending
from hmdp.admin.service_keys import NAME_FORM, add_named
from hmdp.core.db import Record, Transaction
from hmdp.core.errors import InvalidRequest, NotFound
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor

_PURPOSE = "webhook"


class Status(NamedTuple):
    endpoint: Record
    waiting: int
    failed: int  # events that are not sent again by themselves


def add(
    services: Services,
    admin: Visitor,
    *,
    name: str,
    url: str,
    types: Sequence[str],
    allow_phone: bool,
) -> str:
    """Register an endpoint, and return its secret."""
    if not NAME_FORM.fullmatch(name):
        raise InvalidRequest("bad_name")
    if not host_in(url):
        raise InvalidRequest("bad_client_address")
    secret = "whsec_" + b64encode(secrets.token_bytes(24)).decode()
    endpoint = Endpoint(
        id=secrets.token_hex(8),
        name=name,
        url=url,
        encrypted_secret=encrypt(services, _PURPOSE, secret),
        types=" ".join(dict.fromkeys(types)),
        allow_phone=allow_phone,
    )
    if not add_named(services, admin, endpoint, "add_webhook"):
        raise InvalidRequest("webhook_exists")
    return secret


def retry(services: Services, admin: Visitor, *, name: str) -> int:
    """Turn the endpoint on, start its events' retries again, and return how many there are."""
    with services.db.transaction() as tx:
        endpoint_id = _id_of(tx, name)
        tx.execute(update(Endpoint).filter_by(id=endpoint_id).values(is_on=True))
        paused = update(Endpoint).filter_by(id=endpoint_id, leased_to="")
        tx.execute(paused.values(leased_until=0))
        services[AuditTrail].add(tx, "retry_webhook", None, admin, name)
    return _for_all_events(services, endpoint_id, update(Pending).values(attempts=0, due_at=0))


def remove(services: Services, admin: Visitor, *, name: str) -> None:
    with services.db.transaction() as tx:
        endpoint_id = _id_of(tx, name)
        tx.execute(delete(Endpoint).filter_by(id=endpoint_id))
        services[AuditTrail].add(tx, "remove_webhook", None, admin, name)
    _for_all_events(services, endpoint_id, delete(Pending))


def _for_all_events(services: Services, endpoint_id: str, statement: Update | Delete) -> int:
    """Run the statement a page at a time, since a long backlog would outlast the timeout."""
    pages = services.db.pages(select(Pending.id).filter_by(endpoint_id=endpoint_id), Pending.id)
    parts = (statement.where(Pending.id.in_([row.id for row in page])) for page in pages)
    return sum(map(services.db.write, parts))


def _id_of(tx: Transaction, name: str) -> str:
    if NAME_FORM.fullmatch(name) and (found := tx.scalar(select(Endpoint.id).filter_by(name=name))):
        return found
    raise NotFound("no_such_webhook")


def statuses(services: Services) -> list[Status]:
    own = select(func.count()).where(Pending.endpoint_id == Endpoint.id)
    counts = own.scalar_subquery(), own.where(Pending.due_at == NEVER).scalar_subquery()
    query, found = select(Endpoint.__table__, *counts).order_by(Endpoint.name), []
    for row in services.db.read(query, scan=True):
        failed = row[-1] if row.is_on else row[-2]
        found.append(Status(row, row[-2] - failed, failed))
    return found


def metrics(services: Services) -> Iterator[Metric]:
    described = "Events that an endpoint has not accepted"
    family = GaugeMetricFamily("hmdp_webhook_events", described, labels=["endpoint", "state"])
    for endpoint, waiting, failed in statuses(services):
        family.add_metric([endpoint.name, "waiting"], waiting)
        family.add_metric([endpoint.name, "failed"], failed)
    yield family


def secret_of(services: Services, endpoint: Record) -> str | None:
    return decrypt(services, _PURPOSE, endpoint.encrypted_secret)


def rekey(services: Services) -> None:
    """Encrypt with SECRET_KEY the secrets that an older key has encrypted."""
    for endpoint, secret in _outdated(services):
        if secret:
            encrypted = encrypt(services, _PURPOSE, secret)
            own = update(Endpoint).filter_by(id=endpoint.id)
            services.db.write(own.values(encrypted_secret=encrypted))


def doctors_notes(services: Services) -> Iterator[str]:
    for endpoint, secret in _outdated(services):
        cure = "Restart the server with OLD_SECRET_KEYS, and it is encrypted again."
        yield f"The secret of the webhook {endpoint.name} needs an old key. " + (
            cure if secret else f"{cure} If that key is lost, remove the webhook and add it again."
        )
    for endpoint, _, failed in statuses(services):
        if failed:
            cure = f"Once it works, run: hmdp webhooks retry {endpoint.name}"
            yield f"The webhook {endpoint.name} has {failed} failed events. {cure}"


def _outdated(services: Services) -> Iterator[tuple[Record, str | None]]:
    for endpoint in services.db.read(select(Endpoint)):
        if not decrypt(services, _PURPOSE, endpoint.encrypted_secret, old_keys=False):
            yield endpoint, secret_of(services, endpoint)
