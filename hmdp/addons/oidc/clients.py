"""Registering and revoking the applications that may log users in."""

import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata

from sqlalchemy import delete, select

from hmdp.accounts.audit import AuditTrail
from hmdp.addons.oidc.models import ClientRow, Grant, Watch
from hmdp.addons.outbound import host_in
from hmdp.admin.service_keys import NAME_FORM, add_named
from hmdp.core.crypto import digest_of
from hmdp.core.db import Record
from hmdp.core.errors import InvalidRequest, NotFound
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.protocol.addresses import is_loopback

_MOST_ADDRESSES = 20
_ID_FORM = re.compile("[0-9a-f]{24}")


@cache
def _has_the_extra() -> bool:
    """Return whether our version of Authlib is installed. An application may have another."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version("Authlib").startswith("1.10.")  # as in pyproject.toml
    return False


def what_is_missing(services: Services) -> str | None:
    if not _has_the_extra():
        return (
            'OpenID Connect needs the extra hmdp[oidc]. In the hmdp folder: pip install ".[oidc]"'
        )
    if not services.settings.public_url:
        return "OpenID Connect needs HMDP_PUBLIC_URL, which names the issuer."
    return None


def issuer(services: Services) -> str:
    return services.settings.public_url + services.settings.url_prefix


def add(
    services: Services,
    admin: Visitor,
    *,
    name: str,
    redirect_uris: Sequence[str],
    post_logout_uris: Sequence[str] = (),
    backchannel_uri: str = "",
    allow_phone: bool = False,
    pkce_optional: bool = False,
) -> tuple[str, str]:
    """Register a client, and return its id and secret."""
    if not NAME_FORM.fullmatch(name):
        raise InvalidRequest("bad_name", field="name")
    if not redirect_uris:
        raise InvalidRequest("bad_redirectUris", field="redirectUris")
    if backchannel_uri:  # often a name inside the team's own network, so http will do
        _check_address(backchannel_uri, "backchannelUri", needs_https=False)
    client_id, secret = secrets.token_hex(12), secrets.token_hex(24)
    client = ClientRow(
        id=client_id,
        name=name,
        secret_digest=digest_of(secret),
        redirect_uris=_for_browsers(services, redirect_uris, "redirectUris"),
        post_logout_uris=_for_browsers(services, post_logout_uris, "postLogoutUris"),
        backchannel_uri=backchannel_uri,
        allow_phone=allow_phone,
        pkce_optional=pkce_optional,
        created_at=int(time.time()),
        made_by=admin.name,
    )
    if not add_named(services, admin, client, "add_oidc_client"):
        raise InvalidRequest("client_exists", field="name")
    return client_id, secret


def _for_browsers(services: Services, addresses: Sequence[str], field: str) -> str:
    if len(addresses) > _MOST_ADDRESSES:
        raise InvalidRequest(f"bad_{field}", field=field)
    needs_https = services.settings.public_url.startswith("https:")
    for address in addresses:
        _check_address(address, field, needs_https=needs_https)
    return " ".join(dict.fromkeys(addresses))


def _check_address(address: str, field: str, *, needs_https: bool) -> None:
    if not (host := host_in(address)):
        raise InvalidRequest("bad_client_address", field=field)
    if needs_https and not address.startswith("https:") and not is_loopback(host):
        raise InvalidRequest("client_needs_https", field=field)


def revoke(services: Services, admin: Visitor, *, name: str) -> None:
    db, named = services.db, select(ClientRow).filter_by(name=name).with_for_update()
    with db.session_transaction() as tx:
        client = db.session.scalar(named) if NAME_FORM.fullmatch(name) else None
        if client is None:
            raise NotFound("no_such_client")
        db.session.delete(client)
        tx.execute(delete(Grant).where(Grant.client_id == client.id))
        tx.execute(delete(Watch).where(Watch.client_id == client.id))
        services[AuditTrail].add(tx, "revoke_oidc_client", None, admin, client.name)


def find(services: Services, client_id: object) -> Record | None:
    if not isinstance(client_id, str) or not _ID_FORM.fullmatch(client_id):
        return None
    return services.db.first(select(ClientRow).where(ClientRow.id == client_id))


def listing(services: Services) -> Sequence[ClientRow]:
    return services.db.session.scalars(select(ClientRow).order_by(ClientRow.name)).all()


def doctors_notes(services: Services) -> Iterator[str]:
    if (missing := what_is_missing(services)) and listing(services):
        yield f"Clients are registered, but cannot log anybody in. {missing}"
