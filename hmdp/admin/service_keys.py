"""The keys of other backends. Only a digest of each is stored."""

import re
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import BigInteger, String, UniqueConstraint, delete, insert, select
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.accounts.audit import AuditTrail
from hmdp.core.crypto import digest_of
from hmdp.core.db.engine import Database, Record
from hmdp.core.db.models import Base
from hmdp.core.errors import Conflict, InvalidRequest, NotFound
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor

SCOPES = ("admin", "metrics", "phones")
KEY_FORM = re.compile("hmdp_[0-9a-f]{48}")
NAME_FORM = re.compile(r"\w[\w.-]{0,63}")


class ServiceKey(Base):
    __tablename__ = "hmdp_service_key"
    __table_args__ = (UniqueConstraint("digest", name="hmdp_service_key_digest"),)

    name: Mapped[str] = mapped_column(String(64), primary_key=True)
    digest: Mapped[str] = mapped_column(String(64))
    scope: Mapped[str] = mapped_column(String(16))
    created_at: Mapped[int] = mapped_column(BigInteger)
    made_by: Mapped[str | None] = mapped_column(String(80))  # an actor, as in the audit trail


def all_keys(db: Database) -> Sequence[Record]:
    with db.reading() as connection:
        return connection.execute(select(ServiceKey).order_by(ServiceKey.name)).all()


def keys_made_by(db: Database, admin_id: int) -> list[Record]:
    return [key for key in all_keys(db) if key.made_by == f"admin:{admin_id}"]


def find_key(db: Database, key: str) -> Record | None:
    query = select(ServiceKey).where(ServiceKey.digest == digest_of(key))
    with db.reading() as connection:
        return connection.execute(query).first()


class KeyKind(NamedTuple):
    """A kind of secret that an admin makes, and that still works when they are one no longer."""

    field: str  # in JSON answers, and in the names of its texts
    label: str  # for commands
    listing: Callable[[Services], Sequence[Record]]  # with `name`, `created_at` and `made_by`
    revoke: Callable[..., None]  # takes the services, the admin and `name`


class KeyKinds(list[KeyKind]):
    """Service keys, and what add-ons keep of that sort."""


def make_key(services: Services, admin: Visitor, *, name: str, scope: str) -> str:
    if not NAME_FORM.fullmatch(name):
        raise InvalidRequest("bad_name", field="name")
    key = f"hmdp_{secrets.token_hex(24)}"
    row = {"name": name, "digest": digest_of(key), "scope": scope, "made_by": admin.name}
    try:
        with services.db.transaction() as tx:
            tx.execute(insert(ServiceKey), row | {"created_at": int(time.time())})
            services[AuditTrail].add(tx, "add_service_key", None, admin, name)
    except Conflict:
        raise InvalidRequest("service_exists", field="name") from None
    return key


def revoke_key(services: Services, admin: Visitor, *, name: str) -> None:
    named = ServiceKey.name == name  # MySQL also finds it in another case
    with services.db.transaction() as tx:
        stored = NAME_FORM.fullmatch(name) and tx.scalar(select(ServiceKey.name).where(named))
        if not stored:
            raise NotFound("no_such_service")
        tx.execute(delete(ServiceKey).where(named))
        services[AuditTrail].add(tx, "revoke_service_key", None, admin, stored)


SERVICE_KEYS = KeyKind(
    "serviceKeys", "service keys", lambda services: all_keys(services.db), revoke_key
)
Keys = dict[KeyKind, list[Record]]


def keys_by_maker(services: Services) -> dict[str | None, Keys]:
    """A maker is named as in `admin:7`."""
    found: dict[str | None, Keys] = {}
    for kind in services[KeyKinds]:
        for row in kind.listing(services):
            found.setdefault(row.made_by, {}).setdefault(kind, []).append(row)
    return found


def keys_of(services: Services, maker_id: int) -> Keys:
    return keys_by_maker(services).get(f"admin:{maker_id}", {})


def names_in(keys: Keys) -> dict[str, list[str]]:
    return {kind.field: [row.name for row in rows] for kind, rows in keys.items()}


def revoke_all(services: Services, admin: Visitor, keys: Keys) -> None:
    for kind, rows in keys.items():
        for row in rows:
            with suppress(NotFound):  # somebody else was quicker
                kind.revoke(services, admin, name=row.name)
