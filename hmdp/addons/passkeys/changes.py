"""Add, rename and remove a user's passkeys."""

from functools import partial
from typing import Any

from sqlalchemy import insert, update

from hmdp.accounts.queries import Account
from hmdp.addons.factors.changes import add_factor, remove_factor
from hmdp.addons.passkeys import ceremonies, challenges, models
from hmdp.addons.passkeys.ceremonies import required_party
from hmdp.addons.passkeys.factor import PASSKEY, handle_of
from hmdp.core.crypto import digest_of
from hmdp.core.db import Record, Transaction
from hmdp.core.errors import Conflict, InvalidRequest, NotFound
from hmdp.core.phone import mask
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.rules.proofs import Proofs, proving_fully
from hmdp.me.credential_change import own_account
from hmdp.sessions.types import SessionUser

_MOST = 20


def begin(
    services: Services, user: SessionUser, visitor: Visitor, **proofs: Proofs
) -> dict[str, Any]:
    """Return the options for a new passkey. Check the proof now, before the device makes one."""
    account, party = own_account(services, user), required_party()
    existing = models.of_user(services.db, user.id)
    if len(existing) >= _MOST:
        raise InvalidRequest("too_many_passkeys", most=_MOST)
    owner = ceremonies.Owner(handle_of(services, user.id), mask(account.phone), account.nick_name)
    with proving_fully(services, account, visitor, **proofs):
        challenge = challenges.make(services, _purpose(account, user))
    return ceremonies.creation_options(
        party, services.settings.site_name, owner, challenge, existing
    )


def add(
    services: Services, user: SessionUser, visitor: Visitor, *, passkey: Any, name: str
) -> dict[str, Any]:
    account = own_account(services, user)
    challenge, row = ceremonies.verify_creation(required_party(), passkey)
    challenges.spend(services, _purpose(account, user), challenge)
    name = name or visitor.device[: models.LONGEST_NAME]
    added: dict[str, Any] = {"id": digest_of(row["credential_id"]), "name": name}

    def save(tx: Transaction, shared: dict[str, Any]) -> None:
        tx.execute(insert(models.Passkey), row | added | shared)

    try:
        codes = add_factor(services, account, user, visitor, name=PASSKEY, detail=name, save=save)
    except Conflict:
        raise InvalidRequest("passkey_exists") from None
    return added | {"recoveryCodes": codes} if codes else added


def rename(services: Services, user: SessionUser, passkey_id: str, name: str) -> None:
    row = _own(services, user, passkey_id)
    services.db.write(update(models.Passkey).filter_by(id=row.id).values(name=name))


def remove(
    services: Services, user: SessionUser, visitor: Visitor, passkey_id: str, **proofs: Proofs
) -> None:
    account, row = own_account(services, user, only_removes=True), _own(services, user, passkey_id)
    erase = partial(models.remove, row=row)
    remove_factor(
        services, account, user, visitor, name=PASSKEY, detail=row.name, erase=erase, **proofs
    )


def _own(services: Services, user: SessionUser, passkey_id: str) -> Record:
    for row in models.of_user(services.db, user.id):
        if row.id == passkey_id:
            return row
    raise NotFound("no_such_passkey")


def _purpose(account: Account, user: SessionUser) -> str:
    """Bind the challenge to this session and credential version, as it stands for the proof."""
    return f"add:{user.id}:{user.session_id}:{account.credential_version}"
