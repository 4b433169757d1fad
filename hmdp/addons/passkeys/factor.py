"""Check a passkey's answer, and log in with one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from marshmallow import fields
from sqlalchemy import delete, select

from hmdp.accounts import queries as accounts
from hmdp.accounts.queries import Account
from hmdp.addons.factors import admins
from hmdp.addons.passkeys import ceremonies, challenges, models
from hmdp.addons.passkeys.ceremonies import required_party
from hmdp.addons.passkeys.challenges import refused
from hmdp.core.crypto import digest_of
from hmdp.core.db import Record, Transaction
from hmdp.core.services import Services
from hmdp.core.user_text import printable
from hmdp.core.visitor import Visitor
from hmdp.login.log_in import open_session
from hmdp.login.rules.session import Login
from hmdp.protocol.urls import host_of
from hmdp.web.schemas import ResponseSchema, Time, iso_time

PASSKEY = "passkey"
_PURPOSE = "use"


class Listed(ResponseSchema):
    id = fields.String()
    name = fields.String()
    created_at = Time(data_key="createdAt")
    used_at = Time(data_key="usedAt")
    counts_for_admin = fields.Boolean(data_key="countsForAdmin")


LISTED = Listed(many=True)


class Passkeys:
    def __init__(self, services: Services) -> None:
        self._services = services

    def options(self, user_id: int | None) -> dict[str, Any]:
        """Return the browser's options. Without a user, it offers all of the site's passkeys."""
        services, party = self._services, required_party()
        allowed = () if user_id is None else models.of_user(services.db, user_id)
        return ceremonies.request_options(party, challenges.make(services, _PURPOSE), allowed)

    def log_in(self, answer: Any, login: Login) -> str:
        services, row = self._services, self._row(answer)
        if (account := accounts.by_id(services.db, row.user_id)) is None:
            raise refused("unknown_passkey", f"its user {row.user_id} no longer exists")
        # Check it after reading the account, so that a removal in between is noticed.
        counts = self._spend(row, answer, needs_handle=services.settings.strict_security)
        extra = admins.session_field(counts_for_admin=counts)
        return open_session(services, account, replace(login, extra=extra))

    @contextmanager
    def using(self, account: Account, given: Any, visitor: Visitor) -> Iterator[bool]:
        """Check a passkey as a proof. It cannot be guessed, so no limit applies."""
        if (row := self._row(given)).user_id != account.id:
            raise refused("unknown_passkey", f"it is user {row.user_id}'s, and not {account.id}'s")
        yield self._spend(row, given)

    def describe(self, user_id: int) -> dict[str, Any]:
        db = self._services.db
        offered_at = models.offered_at(db, user_id)
        return {
            "passkeys": LISTED.dump(models.of_user(db, user_id)),
            "passkeyOfferedAt": offered_at and iso_time(offered_at),
        }

    def erase(self, tx: Transaction, user_id: int) -> None:
        tx.execute(delete(models.Passkey).where(models.Passkey.user_id == user_id))

    def _spend(self, row: Record, answer: Any, *, needs_handle: bool = False) -> bool:
        """Verify the answer, use its challenge up, and return whether it counts for an admin."""
        services, party = self._services, required_party()
        use = ceremonies.verify_use(party, answer, row, handle_of(services, row.user_id))
        if needs_handle and not use.names_its_user:
            raise refused("wrong_passkey", "it has no userHandle, which STRICT_SECURITY requires")
        challenges.spend(services, _PURPOSE, use.challenge)
        if not models.record_use(
            services.db, row, party.id, use.sign_count, is_synced=use.is_synced
        ):
            counts = f"its counter is {use.sign_count} after {row.sign_count}"
            raise refused("wrong_passkey", f"user {row.user_id}'s was removed, or {counts}")
        return bool(row.counts_for_admin)

    def _row(self, answer: Any) -> Record:
        credential_id = answer.get("id") if isinstance(answer, dict) else None
        query = select(models.Passkey).filter_by(id=digest_of(str(credential_id)))
        if row := self._services.db.first(query):
            return row
        raise refused("unknown_passkey", "no account has its id")


def handle_of(services: Services, user_id: int) -> bytes:
    return f"{services.installation_id}:{user_id}".encode()


def doctors_notes(services: Services) -> Iterator[str]:
    own = host_of(services.settings.public_url)
    for host, count in models.count_by_host(services.db).items():
        if own and host != own:
            yield (
                f"{count} passkeys were made for {printable(host)}, and do not work at {own}. "
                "Their users need a password or a recovery code, unless you change PUBLIC_URL back."
            )
