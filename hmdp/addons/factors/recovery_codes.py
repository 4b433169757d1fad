"""Ten codes, each of which stands in for a second factor once. Only their digests are stored."""

import re
import secrets
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import wrap
from typing import Any

from sqlalchemy import delete, insert, select, update

from hmdp.addons.factors.guesses import pay_for_a_guess
from hmdp.addons.factors.tables import RecoveryCode
from hmdp.common.digests import digest_of
from hmdp.common.visitor import Visitor
from hmdp.db.accounts import Account
from hmdp.db.engine import Transaction
from hmdp.errors import WrongCode
from hmdp.flows.proof import put_back_on_failure
from hmdp.flows.services import Services
from hmdp.web.shapes import iso_time

RECOVERY_CODE = "recoveryCode"
_COUNT, _LENGTH = 10, 24  # 120 bits each
_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"  # Crockford's, which has none that look alike
_LOOK_ALIKES = str.maketrans("oil", "011")


class RecoveryCodes:
    def __init__(self, services: Services) -> None:
        self._services = services

    def replace(self, tx: Transaction, user_id: int, *, counts_for_admin: bool) -> list[str]:
        codes = ["-".join(wrap(_random_letters(), 4)) for _ in range(_COUNT)]
        shared = {"created_at": int(time.time()), "counts_for_admin": counts_for_admin}
        self.erase(tx, user_id)
        rows = [{"user_id": user_id, "digest": _digest(code), **shared} for code in codes]
        tx.execute(insert(RecoveryCode), rows)
        return codes

    @contextmanager
    def using(self, account: Account, given: str, visitor: Visitor) -> Iterator[bool]:
        """If the work that it was for fails, it is put back."""
        services = self._services
        this_one = RecoveryCode.user_id == account.id, RecoveryCode.digest == _digest(given)
        change = update(RecoveryCode).where(*this_one)
        spend = change.where(RecoveryCode.used_at.is_(None)).values(used_at=int(time.time()))
        with services.db.transaction() as tx:
            if is_right := tx.execute(spend).rowcount:
                counts = tx.scalar(select(RecoveryCode.counts_for_admin).where(*this_one))
                services.audit.add(tx, "use_recovery_code", account.id, visitor)
        if not is_right:  # none can be guessed, so a right one works even when the budget is spent
            pay_for_a_guess(services, account, visitor)
            raise WrongCode("wrong_recovery_code", field=RECOVERY_CODE)

        def put_back() -> None:
            with services.db.transaction() as tx:
                tx.execute(change.values(used_at=None))

        with put_back_on_failure(put_back):
            yield bool(counts)

    def describe(self, user_id: int) -> dict[str, Any]:
        query = select(RecoveryCode).where(RecoveryCode.user_id == user_id)
        with self._services.db.reading() as connection:
            rows = connection.execute(query).all()
        used = sorted(iso_time(row.used_at) for row in rows if row.used_at)
        made = {"createdAt": iso_time(rows[0].created_at)} if rows else {}
        return {"recoveryCodes": {"left": len(rows) - len(used), "usedAt": used, **made}}

    def erase(self, tx: Transaction, user_id: int) -> None:
        tx.execute(delete(RecoveryCode).where(RecoveryCode.user_id == user_id))


def _random_letters() -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(_LENGTH))


def _digest(typed: str) -> str:
    letters = unicodedata.normalize("NFKC", typed).lower().translate(_LOOK_ALIKES)
    return digest_of(re.sub("[^0-9a-z]", "", letters))
