"""The keys that sign ID tokens. They are in the database, so that all nodes share them."""

import secrets
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import orjson
from joserfc.jwk import KeySet, RSAKey
from sqlalchemy import delete, or_, select, update

from hmdp.accounts.audit import AuditTrail
from hmdp.addons.encryption import decrypt, encrypt, key_for
from hmdp.addons.oidc.models import SigningKey
from hmdp.core.db import Record, Transaction, insert_if_missing
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor

ALGORITHM = "RS256"  # the one that every client must know
NOTICE = 600  # seconds for which a new key is only published, so that clients' caches have it


def signing_key(services: Services) -> RSAKey:
    """Return the current key. Make one if there is none that SECRET_KEY can decrypt."""
    if key := _newest_that_opens(services):
        return key
    # Nodes that race agree on the id, so only the first one's key is kept.
    row_id = key_for(services.secret_key, "oidc-key").hex()[:32]
    row = _new_row(services, signs_from=int(time.time()))
    with services.db.transaction() as tx:
        _replace(tx, services, row_id, row)
    key = _newest_that_opens(services)
    assert key is not None
    return key


def _newest_that_opens(services: Services) -> RSAKey | None:
    now = time.time()
    for row in sorted(published(services), key=lambda row: (row.signs_from > now, -row.signs_from)):
        if pem := decrypt(services, "oidc", row.encrypted_pem):
            return _parsed(pem)
    return None


@lru_cache(8)  # checking an RSA key takes longer than a login
def _parsed(pem: str) -> RSAKey:
    key = RSAKey.import_key(pem)
    key.ensure_kid()
    return key


def public_keys(services: Services) -> KeySet:
    return KeySet([RSAKey.import_key(orjson.loads(row.public_jwk)) for row in published(services)])


def published(services: Services) -> Sequence[Record]:
    until = SigningKey.published_until
    query = select(SigningKey).where(or_(until.is_(None), until > int(time.time())))
    return services.db.read(query.order_by(SigningKey.id))


def rotate(services: Services, admin: Visitor, *, at_once: bool) -> None:
    now = int(time.time())
    row = _new_row(services, signs_from=now if at_once else now + NOTICE)
    with services.db.transaction() as tx:
        if at_once:
            tx.execute(delete(SigningKey))
        _replace(tx, services, secrets.token_hex(16), row)
        services[AuditTrail].add(tx, "rotate_oidc_key", None, admin)


def _replace(tx: Transaction, services: Services, row_id: str, row: dict[str, Any]) -> None:
    """Add a key. Old ones stay published for a session's lifetime, for logouts' ID tokens."""
    until = row["signs_from"] + services.settings.session_lifetime
    tx.execute(delete(SigningKey).where(SigningKey.published_until <= int(time.time())))
    others = SigningKey.published_until.is_(None), SigningKey.id != row_id
    tx.execute(update(SigningKey).where(*others).values(published_until=until))
    insert_if_missing(tx, SigningKey, row, id=row_id)


def _new_row(services: Services, *, signs_from: int) -> dict[str, Any]:
    key = RSAKey.generate_key(2048, {"use": "sig", "alg": ALGORITHM}, auto_kid=True)
    return {
        "public_jwk": orjson.dumps(key.as_dict(private=False)).decode(),
        "encrypted_pem": encrypt(services, "oidc", key.as_pem(private=True).decode()),
        "signs_from": signs_from,
    }
