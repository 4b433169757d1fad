"""The keys of other backends. Only a digest of each is stored."""

import re
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, String, UniqueConstraint, select
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.accounts.audit import AuditTrail
from hmdp.core.crypto import digest_of
from hmdp.core.db import Database, Model
from hmdp.core.errors import Conflict, InvalidRequest, NotFound
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor

SCOPES = ("admin", "metrics", "phones", "support", "users")
KEY_FORM = re.compile("hmdp_[0-9a-f]{48}")
NAME_FORM = re.compile(r"\w[\w.-]{0,63}")


class ServiceKey(Model):
    __tablename__ = "hmdp_service_key"
    __table_args__ = (UniqueConstraint("digest", name="hmdp_service_key_digest"),)

    name: Mapped[str] = mapped_column(String(64), primary_key=True)
    digest: Mapped[str] = mapped_column(String(64))
    scope: Mapped[str] = mapped_column(String(16))
    created_at: Mapped[int] = mapped_column(BigInteger, default=lambda: int(time.time()))
    made_by: Mapped[str | None] = mapped_column(String(80))  # an actor, as in the audit trail


def all_keys(db: Database) -> Sequence[ServiceKey]:
    return db.session.scalars(select(ServiceKey).order_by(ServiceKey.name)).all()


def keys_made_by(db: Database, admin_id: int) -> list[ServiceKey]:
    return [key for key in all_keys(db) if key.made_by == f"admin:{admin_id}"]


def find_key(db: Database, key: str) -> ServiceKey | None:
    return db.session.scalar(select(ServiceKey).filter_by(digest=digest_of(key)))


class KeyKind(NamedTuple):
    """A kind of secret that an admin makes, and that keeps working after their demotion."""

    field: str  # in JSON answers, and in the names of its texts
    label: str  # for commands
    listing: Callable[[Services], Sequence[Any]]  # models with `name`, `created_at` and `made_by`
    revoke: Callable[..., None]  # takes the services, the admin and `name`


class KeyKinds(list[KeyKind]):
    """Service keys, and the add-ons' similar secrets."""


def make_key(services: Services, admin: Visitor, *, name: str, scope: str) -> str:
    if not NAME_FORM.fullmatch(name):
        raise InvalidRequest("bad_name", field="name")
    key = f"hmdp_{secrets.token_hex(24)}"
    row = ServiceKey(name=name, digest=digest_of(key), scope=scope, made_by=admin.name)
    if not add_named(services, admin, row, "add_service_key"):
        raise InvalidRequest("service_exists", field="name")
    return key


def add_named(services: Services, admin: Visitor, row: Any, action: str) -> bool:
    """Save a new key of any kind, and audit it. Return False if its `name` is taken."""
    db = services.db
    # Look first, because a constraint that refuses the row is logged as a fault.
    if db.session.scalar(select(type(row)).filter_by(name=row.name)):
        return False
    try:
        with db.session_transaction() as tx:
            db.session.add(row)
            services[AuditTrail].add(tx, action, None, admin, row.name)
    except Conflict:
        return False
    return True


def revoke_key(services: Services, admin: Visitor, *, name: str) -> None:
    db = services.db
    with db.session_transaction() as tx:
        key = NAME_FORM.fullmatch(name) and db.session.get(ServiceKey, name, with_for_update=True)
        if not key:
            raise NotFound("no_such_service")
        db.session.delete(key)
        services[AuditTrail].add(tx, "revoke_service_key", None, admin, key.name)


SERVICE_KEYS = KeyKind(
    "serviceKeys", "service keys", lambda services: all_keys(services.db), revoke_key
)
Keys = dict[KeyKind, list[Any]]


def keys_by_maker(services: Services) -> dict[str | None, Keys]:
    """Return the keys of every kind, grouped by a maker such as `admin:7`."""
    found: dict[str | None, Keys] = {}
    for kind in services[KeyKinds]:
        for row in kind.listing(services):
            found.setdefault(row.made_by, {}).setdefault(kind, []).append(row)
    return found


def keys_of(services: Services, maker_id: int) -> Keys:
    return keys_by_maker(services).get(f"admin:{maker_id}", {})


def names_in(keys: Keys) -> dict[str, list[str]]:
    return {kind.field: [row.name for row in rows] for kind, rows in keys.items()}


def revoke_each(services: Services, admin: Visitor, keys: Keys) -> None:
    for kind, rows in keys.items():
        for row in rows:
            with suppress(NotFound):  # somebody else was quicker
                kind.revoke(services, admin, name=row.name)
