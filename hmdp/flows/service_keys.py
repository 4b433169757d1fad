"""Making and revoking the keys of other backends."""

import re
import secrets
from contextlib import suppress

from hmdp.common.visitor import Visitor
from hmdp.db import service_keys
from hmdp.errors import Conflict, InvalidRequest, NotFound
from hmdp.flows.services import Services

SCOPES = ("admin", "metrics", "phones")
KEY_FORM = re.compile("hmdp_[0-9a-f]{48}")
NAME_FORM = re.compile(r"\w[\w.-]{0,63}")


def make_key(services: Services, admin: Visitor, *, name: str, scope: str) -> str:
    if not NAME_FORM.fullmatch(name):
        raise InvalidRequest("bad_name", field="name")
    key = f"hmdp_{secrets.token_hex(24)}"
    try:
        with services.db.transaction() as tx:
            service_keys.add(tx, key, name=name, scope=scope, made_by=admin.name)
            services.audit.add(tx, "add_service_key", None, admin, name)
    except Conflict:
        raise InvalidRequest("service_exists", field="name") from None
    return key


def revoke_key(services: Services, admin: Visitor, *, name: str) -> None:
    with services.db.transaction() as tx:
        removed = NAME_FORM.fullmatch(name) and service_keys.remove(tx, name)
        if not removed:
            raise NotFound("no_such_service")
        services.audit.add(tx, "revoke_service_key", None, admin, removed)


def revoke_keys_of(services: Services, admin: Visitor, *, maker_id: int) -> list[str]:
    """Returns their names."""
    names = [key.name for key in service_keys.made_by(services.db, maker_id)]
    for name in names:
        with suppress(NotFound):  # somebody else was quicker
            revoke_key(services, admin, name=name)
    return names
