"""ADMIN_SECOND_FACTOR, and the one-time link through which an admin's first factor counts."""

import secrets
import time
from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, delete, or_, select, update

from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.addons.factors import ADMIN_SECOND_FACTOR, LIMIT_GUESS_FACTOR
from hmdp.addons.factors.models import EnrolLink
from hmdp.addons.factors.recovery_codes import RECOVERY_CODE
from hmdp.core.crypto import digest_of
from hmdp.core.db import Transaction, upsert
from hmdp.core.errors import Forbidden
from hmdp.core.services import Services
from hmdp.core.settings import HOUR
from hmdp.core.visitor import Visitor
from hmdp.login.rules.proofs import Factors
from hmdp.ops.doctor_redis import Check
from hmdp.sessions.store import PASSED_A_FACTOR
from hmdp.sessions.types import SessionUser
from hmdp.web.schemas import iso_time

LINK_LIFETIME = HOUR


def session_field(*, counts_for_admin: bool) -> dict[str, str]:
    return {PASSED_A_FACTOR: "1"} if counts_for_admin else {}


def has_passed_a_factor(account: Account, user: SessionUser) -> bool:
    return bool(account.factors and user.has_passed_a_factor)


def require_a_factor(account: Account, user: SessionUser) -> None:
    if not has_passed_a_factor(account, user):
        refusal = Forbidden("admin_needs_factor")
        refusal.next_link = "hmdp_pages.me", "factors.set_one_up"
        raise refusal


def make_link_key(services: Services, user_id: int, operator: Visitor) -> str:
    """Make the secret of a user's enrolment link, replacing any earlier one."""
    key, expires_at = secrets.token_hex(24), int(time.time()) + LINK_LIFETIME
    row = {"digest": digest_of(key), "expires_at": expires_at, "session_id": None}
    with services.db.transaction() as tx:
        upsert(tx, EnrolLink, [{"user_id": user_id, **row}])
        services[AuditTrail].add(tx, "enrol_link", user_id, operator)
    return key


def claim_link(services: Services, user: SessionUser, key: str) -> None:
    """Bind the link to this session, so that no other session can use it."""
    own_id = user.session_id
    is_free = or_(EnrolLink.session_id.is_(None), EnrolLink.session_id == own_id)
    claim = update(EnrolLink).where(*_live(user.id), EnrolLink.digest == digest_of(key), is_free)
    if not services.db.write(claim.values(session_id=own_id)):
        raise Forbidden("dead_enrol_link")


def holds_link(services: Services, user: SessionUser) -> bool:
    holder = services.db.scalar(select(EnrolLink.session_id).where(*_live(user.id)))
    return holder == user.session_id


def erase_link(tx: Transaction, user_id: int) -> None:
    tx.execute(delete(EnrolLink).where(EnrolLink.user_id == user_id))


def describe_link(services: Services, user_id: int) -> dict[str, Any]:
    query = select(EnrolLink.expires_at).where(EnrolLink.user_id == user_id)
    expires_at = services.db.scalar(query)
    return {"enrolLink": expires_at and {"expiresAt": iso_time(expires_at)}}


def doctors_notes(services: Services) -> Iterator[str]:
    if not ADMIN_SECOND_FACTOR(services.settings):
        yield (
            "ADMIN_SECOND_FACTOR is off, so one SMS code to an admin's number gives admin rights. "
            "Turn it on, and run `hmdp users enrol-link` for each admin."
        )


def _live(user_id: int) -> list[ColumnElement[bool]]:
    return [EnrolLink.user_id == user_id, EnrolLink.expires_at > int(time.time())]


def doctors_checks(services: Services) -> Iterator[Check]:
    settings = services.settings
    if not (settings.is_demo or LIMIT_GUESS_FACTOR(settings)):
        yield Check("problem", "Guesses at a second factor are unlimited. Set LIMIT_GUESS_FACTOR.")
    if ADMIN_SECOND_FACTOR(settings) and list(services[Factors]) == [RECOVERY_CODE]:
        yield Check("problem", "ADMIN_SECOND_FACTOR admits no admin. Restore totp or passkeys.")
