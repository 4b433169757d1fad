"""Check the six digits of an authenticator app."""

import hmac
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyotp
from sqlalchemy import BigInteger, String, delete, select, update
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.abuse.limits import Limits
from hmdp.accounts.failed_attempts import FailedAttempts
from hmdp.accounts.queries import Account
from hmdp.addons.encryption import decrypt
from hmdp.addons.factors.guesses import pay_for_a_guess
from hmdp.addons.factors.models import OfEveryFactor
from hmdp.core.db import Id, Model, Record, Transaction
from hmdp.core.errors import InternalError, WrongCode
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.web.schemas import iso_time

log = logging.getLogger(__name__)
TOTP = "totp"
_STEP = 30  # seconds


class Totp(OfEveryFactor, Model):
    __tablename__ = "hmdp_totp"

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    encrypted_secret: Mapped[str] = mapped_column(
        "sealed_secret", String(255), key="encrypted_secret"
    )
    last_step: Mapped[int] = mapped_column(BigInteger)  # this one and all before it are spent


def step_of(secret: str, digits: str) -> int:
    """Return the time step that has these digits. The phone's clock may be one step off."""
    now, codes = int(time.time()) // _STEP, pyotp.HOTP(secret)
    for step in (now + 1, now, now - 1):  # the latest first, so that the digits never work twice
        if hmac.compare_digest(codes.at(step), digits):
            return step
    raise WrongCode("wrong_totp", field=TOTP)


class Authenticator:
    def __init__(self, services: Services) -> None:
        self._services = services

    @contextmanager
    def using(self, account: Account, given: str, visitor: Visitor) -> Iterator[bool]:
        services = self._services
        if (row := self._row(account.id)) is None:
            raise WrongCode("other_method", field=TOTP)
        if (secret := decrypt(services, "totp", row.encrypted_secret)) is None:
            log.error("No key opens user %d's TOTP secret. Set OLD_SECRET_KEYS.", account.id)
            raise InternalError("totp_unreadable")
        paid = pay_for_a_guess(services, account, visitor)  # first, so a burst gets no more tries
        try:
            step = step_of(secret, given)
        except WrongCode:
            services[FailedAttempts].record("wrong_factor", account.phone, visitor)
            raise
        # Record the step in the database, which settles a race and survives a Redis failover.
        spend = update(Totp).where(Totp.user_id == account.id, Totp.last_step < step)
        if not services.db.write(spend.values(last_step=step)):
            raise WrongCode("used_totp", field=TOTP)
        services[Limits].refund(paid.budget.spends, paid.at)
        yield bool(row.counts_for_admin)

    def describe(self, user_id: int) -> dict[str, Any]:
        if (row := self._row(user_id)) is None:
            return {TOTP: None}
        times = {"createdAt": iso_time(row.created_at), "usedAt": iso_time(row.last_step * _STEP)}
        return {TOTP: times | {"countsForAdmin": row.counts_for_admin}}

    def erase(self, tx: Transaction, user_id: int) -> None:
        tx.execute(delete(Totp).where(Totp.user_id == user_id))

    def _row(self, user_id: int) -> Record | None:
        return self._services.db.first(select(Totp).where(Totp.user_id == user_id))
