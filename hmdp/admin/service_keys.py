"""Making and revoking the keys of other backends."""

import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from hmdp.accounts.audit import AuditTrail
from hmdp.admin import service_key_queries as service_keys
from hmdp.core.db.engine import Record
from hmdp.core.errors import Conflict, InvalidRequest, NotFound
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor

SCOPES = ("admin", "metrics", "phones")
KEY_FORM = re.compile("hmdp_[0-9a-f]{48}")
NAME_FORM = re.compile(r"\w[\w.-]{0,63}")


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
    try:
        with services.db.transaction() as tx:
            service_keys.add(tx, key, name=name, scope=scope, made_by=admin.name)
            services[AuditTrail].add(tx, "add_service_key", None, admin, name)
    except Conflict:
        raise InvalidRequest("service_exists", field="name") from None
    return key


def revoke_key(services: Services, admin: Visitor, *, name: str) -> None:
    with services.db.transaction() as tx:
        removed = NAME_FORM.fullmatch(name) and service_keys.remove(tx, name)
        if not removed:
            raise NotFound("no_such_service")
        services[AuditTrail].add(tx, "revoke_service_key", None, admin, removed)


SERVICE_KEYS = KeyKind(
    "serviceKeys", "service keys", lambda services: service_keys.listing(services.db), revoke_key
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
