"""Keys for other backends: shown once, stored as a digest."""

import hashlib
import re
import secrets
import time
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from hmdp.common.visitor import Visitor
from hmdp.db.models import ServiceKey, db
from hmdp.errors import InvalidRequest, NotFound
from hmdp.flows import audit
from hmdp.flows.services import Services

SCOPES = ("admin", "metrics")
KEY_FORM = re.compile("hmdp_[0-9a-f]{48}")
_NAME = re.compile(r"\w[\w.-]{0,63}")


def add(services: Services, name: str, scope: str, admin: Visitor) -> str:
    if not _NAME.fullmatch(name):
        raise InvalidRequest("bad_name", field="name")
    key = f"hmdp_{secrets.token_hex(24)}"
    db.session.add(
        ServiceKey(name=name, digest=_digest(key), scope=scope, created_at=int(time.time()))
    )
    try:
        db.session.flush()
    except IntegrityError:
        db.session.rollback()
        raise InvalidRequest("service_exists", field="name") from None
    audit.record(services, "add_service_key", None, admin, name)
    return key


def revoke(services: Services, name: str, admin: Visitor) -> None:
    key = db.session.get(ServiceKey, name) if _NAME.fullmatch(name) else None
    if key is None:
        raise NotFound("no_such_service")
    db.session.delete(key)
    audit.record(services, "revoke_service_key", None, admin, key.name)


def listing() -> Sequence[ServiceKey]:
    return db.session.scalars(select(ServiceKey).order_by(ServiceKey.name)).all()


def find(key: str) -> ServiceKey | None:
    return db.session.scalar(select(ServiceKey).where(ServiceKey.digest == _digest(key)))


def _digest(key: str) -> str:
    # 192 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
