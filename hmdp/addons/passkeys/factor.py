"""Judge a passkey's answer, and log in with one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from marshmallow import fields
from sqlalchemy import delete

from hmdp.addons.passkeys import ceremonies, challenges, rows
from hmdp.addons.passkeys.party import required_party
from hmdp.common.digests import digest_of
from hmdp.common.visitor import Visitor
from hmdp.db import accounts
from hmdp.db.accounts import Account
from hmdp.db.engine import Record, Transaction
from hmdp.errors import WrongCode
from hmdp.flows.login import open_session
from hmdp.flows.login_rules import Login
from hmdp.flows.services import Services
from hmdp.web.shapes import Shape, Time, iso_time

PASSKEY = "passkey"
_PURPOSE = "use"


class Listed(Shape):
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
        """Without a user, the browser offers every passkey that it has for the site."""
        services, party = self._services, required_party()
        allowed = () if user_id is None else rows.of_user(services.db, user_id)
        return ceremonies.request_options(party, challenges.make(services, _PURPOSE), allowed)

    def log_in(self, answer: Any, login: Login) -> str:
        services, row = self._services, self._row(answer)
        if (account := accounts.by_id(services.db, row.user_id)) is None:
            raise WrongCode("unknown_passkey", field=PASSKEY)
        counts = self._spend(row, answer)  # after the account is read, so no removal is missed
        return open_session(services, account, replace(login, has_admin_factor=counts))

    @contextmanager
    def using(self, account: Account, given: Any, visitor: Visitor) -> Iterator[bool]:
        """A signature cannot be guessed, so no budget is spent and nobody can be locked out."""
        if (row := self._row(given)).user_id != account.id:
            raise WrongCode("unknown_passkey", field=PASSKEY)
        yield self._spend(row, given)

    def describe(self, user_id: int) -> dict[str, Any]:
        db = self._services.db
        offered_at = rows.offered_at(db, user_id)
        return {
            "passkeys": LISTED.dump(rows.of_user(db, user_id)),
            "passkeyOfferedAt": offered_at and iso_time(offered_at),
        }

    def erase(self, tx: Transaction, user_id: int) -> None:
        tx.execute(delete(rows.Passkey).where(rows.Passkey.user_id == user_id))

    def _spend(self, row: Record, answer: Any) -> bool:
        """Returns whether the passkey counts for admin rights."""
        challenge, sign_count = ceremonies.verify_use(required_party(), answer, row)
        challenges.spend(self._services, _PURPOSE, challenge)
        with self._services.db.transaction() as tx:
            if not rows.note_use(tx, row, sign_count):
                raise WrongCode("wrong_passkey", field=PASSKEY)
        return bool(row.counts_for_admin)

    def _row(self, answer: Any) -> Record:
        credential_id = answer.get("id") if isinstance(answer, dict) else None
        if row := rows.by_id(self._services.db, digest_of(str(credential_id))):
            return row
        raise WrongCode("unknown_passkey", field=PASSKEY)
