"""Registering, editing and revoking the applications that may log users in."""

import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from typing import Any

from sqlalchemy import delete, false, select, update

from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.roles import as_text, check_roles
from hmdp.addons.oidc.models import ClientRow, Grant, Watch
from hmdp.addons.outbound import host_in
from hmdp.admin.service_keys import NAME_FORM, add_named
from hmdp.core.crypto import digest_of
from hmdp.core.db import Record, Transaction
from hmdp.core.errors import InvalidRequest, NotFound
from hmdp.core.services import Services
from hmdp.core.texts import in_english
from hmdp.core.visitor import Visitor
from hmdp.protocol.addresses import is_loopback

SCOPES = ("openid", "profile", "email", "phone", "groups")
_MOST_ADDRESSES = 20
_NATIVE_APP = re.compile("(?!https?:)[a-z][a-z0-9+.-]*:/|urn:", re.IGNORECASE)
_ID_FORM = re.compile("[0-9a-f]{24}")


@cache
def _has_the_extra() -> bool:
    """Return whether our version of Authlib is installed. An application may have another."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version("Authlib").startswith("1.10.")  # as in pyproject.toml
    return False


def needs(services: Services) -> list[str]:
    """Return the names of the texts that say what the provider still needs."""
    has = {"extra": _has_the_extra(), "public_url": services.settings.public_url}
    return [f"oidc.needs_{name}" for name, is_there in has.items() if not is_there]


def what_is_missing(services: Services) -> str:
    return " ".join(map(in_english, needs(services)))


def issuer(services: Services) -> str:
    return services.settings.public_url + services.settings.url_prefix


def allowed_scope(client: Record, scope: str) -> str:
    """Drop the scopes that are unknown or not for this client. Most tools ask for more."""
    may_have = {"phone": client.allow_phone, "email": client.placeholder_email}
    return " ".join(each for each in SCOPES if each in scope.split() and may_have.get(each, True))


def add(services: Services, admin: Visitor, *, name: str, **options: Any) -> tuple[str, str]:
    """Register a client, and return its id and secret."""
    if not NAME_FORM.fullmatch(name):
        raise InvalidRequest("bad_name", field="name")
    client_id, secret = secrets.token_hex(12), secrets.token_hex(24)
    defaults = {"post_logout_uris": (), "backchannel_uri": "", "required_roles": ()}
    flags = dict.fromkeys(["allow_phone", "pkce_optional", "placeholder_email"], False)
    client = ClientRow(
        id=client_id,
        name=name,
        secret_digest=digest_of(secret),
        created_at=int(time.time()),
        made_by=admin.name,
        **_as_columns(services, defaults | flags | options),
    )
    if not add_named(services, admin, client, "add_oidc_client"):
        raise InvalidRequest("client_exists", field="name")
    return client_id, secret


def edit(services: Services, admin: Visitor, *, name: str, **options: Any) -> None:
    """Change the options that are given, and keep the others."""
    columns = _as_columns(services, options)
    action = "open_oidc_client" if columns.get("required_roles") == "" else "edit_oidc_client"
    with _changing(services, admin, name, action) as (tx, client):
        if columns.get("required_roles"):  # so that those who lack them are logged out of it
            live = Watch.client_id == client.id, Watch.has_ended == false()
            tx.execute(update(Watch).where(*live).values(due_at=0))
        for column, value in columns.items():
            setattr(client, column, value)


def replace_secret(services: Services, admin: Visitor, *, name: str) -> tuple[str, str]:
    """Return the client's id and a new secret. Whoever sees it now counts as the client's maker."""
    secret = secrets.token_hex(24)
    with _changing(services, admin, name, "new_oidc_secret") as (_, client):
        client.secret_digest, client.made_by = digest_of(secret), admin.name
        return client.id, secret


def _as_columns(services: Services, options: dict[str, Any]) -> dict[str, Any]:
    """Check the options that are given, and return them as they are stored."""
    columns = dict(options)
    for name, field in (("redirect_uris", "redirectUris"), ("post_logout_uris", "postLogoutUris")):
        if name in options:
            columns[name] = _for_browsers(services, options[name], field)
    if columns.get("redirect_uris") == "":
        raise InvalidRequest("bad_redirectUris", field="redirectUris")
    if options.get("backchannel_uri"):  # often a name in the team's own network, so http will do
        _check_address(options["backchannel_uri"], "backchannelUri", needs_https=False)
    if "required_roles" in options:
        check_roles(roles := set(options["required_roles"]), field="requiredRoles")
        columns["required_roles"] = as_text(roles)
    return columns


def _for_browsers(services: Services, addresses: Sequence[str], field: str) -> str:
    if len(addresses) > _MOST_ADDRESSES:
        raise InvalidRequest(f"bad_{field}", field=field)
    needs_https = services.settings.public_url.startswith("https:")
    for address in addresses:
        _check_address(address, field, needs_https=needs_https)
    return " ".join(dict.fromkeys(addresses))


def _check_address(address: str, field: str, *, needs_https: bool) -> None:
    if _NATIVE_APP.match(address):
        raise InvalidRequest("native_client", field=field)
    if not (host := host_in(address)):
        raise InvalidRequest("bad_client_address", field=field)
    if needs_https and not address.startswith("https:") and not is_loopback(host):
        raise InvalidRequest("client_needs_https", field=field)


def revoke(services: Services, admin: Visitor, *, name: str) -> None:
    with _changing(services, admin, name, "revoke_oidc_client") as (tx, client):
        services.db.session.delete(client)
        tx.execute(delete(Grant).where(Grant.client_id == client.id))
        tx.execute(delete(Watch).where(Watch.client_id == client.id))


@contextmanager
def _changing(
    services: Services, admin: Visitor, name: str, action: str
) -> Iterator[tuple[Transaction, ClientRow]]:
    """Lock a client's row, and commit the block's changes with an audit entry."""
    with services.db.session_transaction() as tx:
        yield tx, (client := named(services, name, lock=True))
        services[AuditTrail].add(tx, action, None, admin, client.name)


def named(services: Services, name: str, *, lock: bool = False) -> ClientRow:
    query = select(ClientRow).filter_by(name=name)
    query = query.with_for_update() if lock else query
    if NAME_FORM.fullmatch(name) and (client := services.db.session.scalar(query)):
        return client
    raise NotFound("no_such_client")


def find(services: Services, client_id: object) -> Record | None:
    if not isinstance(client_id, str) or not _ID_FORM.fullmatch(client_id):
        return None
    return services.db.first(select(ClientRow).where(ClientRow.id == client_id))


def listing(services: Services) -> Sequence[ClientRow]:
    return services.db.session.scalars(select(ClientRow).order_by(ClientRow.name)).all()


def doctors_notes(services: Services) -> Iterator[str]:
    if (missing := what_is_missing(services)) and listing(services):
        yield f"Clients are registered, but cannot log anybody in. {missing}"
