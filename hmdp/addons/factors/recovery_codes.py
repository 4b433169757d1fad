"""Ten codes, each of which stands in for a second factor once. Only their digests are stored."""

import re
import secrets
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import wrap
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select, update

from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.failed_attempts import FailedAttempts
from hmdp.accounts.queries import Account
from hmdp.addons.factors.guesses import pay_for_a_guess
from hmdp.addons.factors.models import RecoveryCode
from hmdp.core.crypto import digest_of
from hmdp.core.db import Record, Transaction
from hmdp.core.errors import WrongCode
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.rules.proofs import put_back_on_failure
from hmdp.sessions.store import LOGIN_AT, Sessions
from hmdp.sessions.types import SessionUser
from hmdp.web.schemas import iso_time

RECOVERY_CODE = "recoveryCode"
SECOND_STEP = "s2"  # in a session's hash: the proof that finished its login
_COUNT, _LENGTH = 10, 24  # 120 bits each
_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"  # Crockford's, which has none that look alike
_LOOK_ALIKES = str.maketrans("oil", "011")
_RECENT = 900  # seconds for which a login by one of them can replace the app
_LONGEST_LOGIN = 60  # seconds from the use of a code to the session that it opens


class RecoveryLogin(NamedTuple):
    """A session that was opened with one of the account's present codes."""

    codes_left: int
    is_recent: bool


class RecoveryCodes:
    def __init__(self, services: Services) -> None:
        self._services = services

    def replace(self, tx: Transaction, user_id: int, *, counts_for_admin: bool) -> list[str]:
        codes = ["-".join(wrap(_random_letters(), 4)) for _ in range(_COUNT)]
        shared = {"created_at": int(time.time()), "counts_for_admin": counts_for_admin}
        self.erase(tx, user_id)
        rows = [{"user_id": user_id, "digest": _digest(code), **shared} for code in codes]
        tx.execute(insert(RecoveryCode).values(is_unsaved=True), rows)
        return codes

    def confirm_saved(self, user_id: int, one_of_them: str) -> None:
        """Mark the set as saved. The code shows that no other tab has replaced the set."""
        own = RecoveryCode.user_id == user_id
        named = select(RecoveryCode).where(own, RecoveryCode.digest == _digest(one_of_them))
        with self._services.db.transaction() as tx:
            if not tx.execute(named).first():
                raise WrongCode("replaced_recovery_codes", field=RECOVERY_CODE)
            tx.execute(update(RecoveryCode).where(own).values(is_unsaved=False))

    @contextmanager
    def using(self, account: Account, given: str, visitor: Visitor) -> Iterator[bool]:
        """Use a code up. If the work that it was for fails, it is put back."""
        services = self._services
        this_one = RecoveryCode.user_id == account.id, RecoveryCode.digest == _digest(given)
        change = update(RecoveryCode).where(*this_one)
        spend = change.where(RecoveryCode.used_at.is_(None)).values(used_at=int(time.time()))
        with services.db.transaction() as tx:
            if is_right := tx.execute(spend).rowcount:
                counts = tx.scalar(select(RecoveryCode.counts_for_admin).where(*this_one))
                services[AuditTrail].add(tx, "use_recovery_code", account.id, visitor)
        if not is_right:  # codes cannot be guessed, so only a wrong one meets the limit
            pay_for_a_guess(services, account, visitor)
            services[FailedAttempts].record("wrong_factor", account.phone, visitor)
            raise WrongCode("wrong_recovery_code", field=RECOVERY_CODE)

        with put_back_on_failure(lambda: services.db.write(change.values(used_at=None))):
            yield bool(counts)

    def login_of(self, user: SessionUser) -> RecoveryLogin | None:
        """Describe the login if one of the account's current codes opened this session."""
        proof, stored_at = self._services[Sessions].fields(user.session_key, SECOND_STEP, LOGIN_AT)
        login_at = int(stored_at or 0)
        used = [row.used_at or 0 for row in self._rows(user.id)]
        left = used.count(0)
        # Version 1.1 did not record the proof, so assume a code if none is left.
        is_by_a_code = proof == RECOVERY_CODE or (proof is None and not left)
        if not (is_by_a_code and any(0 <= login_at - at <= _LONGEST_LOGIN for at in used)):
            return None
        return RecoveryLogin(left, time.time() - login_at <= _RECENT)

    def describe(self, user_id: int) -> dict[str, Any]:
        return {"recoveryCodes": self.summary(user_id)}

    def summary(self, user_id: int) -> dict[str, Any]:
        rows = self._rows(user_id)
        used = sorted(iso_time(row.used_at) for row in rows if row.used_at)
        made = {"createdAt": iso_time(rows[0].created_at)} if rows else {}
        is_saved = bool(used) or not any(row.is_unsaved for row in rows)
        return {"left": len(rows) - len(used), "usedAt": used, "saved": is_saved, **made}

    def erase(self, tx: Transaction, user_id: int) -> None:
        tx.execute(delete(RecoveryCode).where(RecoveryCode.user_id == user_id))

    def _rows(self, user_id: int) -> Sequence[Record]:
        return self._services.db.read(select(RecoveryCode).filter_by(user_id=user_id))


def _random_letters() -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(_LENGTH))


def _digest(typed: str) -> str:
    letters = unicodedata.normalize("NFKC", typed).lower().translate(_LOOK_ALIKES)
    return digest_of(re.sub("[^0-9a-z]", "", letters))
