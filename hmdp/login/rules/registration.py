"""Give a phone an account, and record its consent to the site's terms."""

import logging
import random
import string
import time
from contextlib import suppress

from sqlalchemy import insert, select

from hmdp import signals
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.events import Event, Events
from hmdp.accounts.failed_attempts import FailedAttempts
from hmdp.accounts.models import Consent
from hmdp.accounts.profile_cache import ProfileCache
from hmdp.accounts.queries import Account
from hmdp.core.db import Transaction
from hmdp.core.errors import (
    Conflict,
    ConsentRequired,
    Forbidden,
    InternalError,
    InvalidRequest,
    Unavailable,
)
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor

log = logging.getLogger(__name__)
_NICKNAME_LETTERS = string.ascii_lowercase + string.digits


def allow_sign_up(services: Services, phone: str, *, agree: bool) -> None:
    """Refuse if sign-up is closed, consent is missing, or `before_register` objects."""
    if services.settings.sign_up_is_closed:
        raise Forbidden("sign_up_closed")
    require_consent(services, agree=agree)
    signals.before_register.ask(services.app, phone=phone)


def register(
    services: Services,
    phone: str,
    *,
    nick_name: str | None = None,
    consent_of: Visitor | None = None,
) -> Account:
    """Create the account, and send `registered`. If another login was first, return its account."""
    try:
        with services.db.transaction() as tx:
            account = add_account(tx, services, phone, nick_name, consent_of)
    except Conflict:
        if winner := accounts.by_phone(services.db, phone):
            return winner  # the unique index has settled a race between two first logins
        raise
    except InvalidRequest:
        if nick_name:
            raise
        log.error("tb_user cannot hold a new user's phone or nickname. Widen its columns.")
        raise InternalError("database_refused") from None
    announce(services, account)
    return account


def add_account(
    tx: Transaction,
    services: Services,
    phone: str,
    nick_name: str | None,
    consent_of: Visitor | None,
) -> Account:
    """Add a row to `tb_user`, and what we keep of a new user beside it."""
    events, nick_name = services[Events], nick_name or random_nickname()
    account, has_listeners = accounts.add_one(tx, phone, nick_name, also=events.are_wanted)
    services[FailedAttempts].forget(phone)
    if services[ActivityLog].records_sign_ups:
        services[ActivityLog].vouch(tx, account.id)
    if consent_of:
        record_consent(tx, services, account.id, consent_of)
    if has_listeners:
        events.record(tx, Event.REGISTERED, account.id)
    return account


def announce(services: Services, account: Account) -> None:
    """Send the signal `registered`. Call it once the new account is committed."""
    with suppress(Unavailable):  # a cached "no such user" lasts half a minute at most
        may_be_looked_up = any(signals.registered.receivers_for(services.app))
        services[ProfileCache].forget(account.id, later=not may_be_looked_up)
    signals.registered.tell(services.app, user=account.record)


def random_nickname() -> str:
    return "user_" + "".join(random.choices(_NICKNAME_LETTERS, k=10))  # it is public, so no secret


def require_consent(services: Services, *, agree: bool) -> None:
    if services.settings.needs_consent and not agree:
        raise ConsentRequired(field="agree")


def record_consent(tx: Transaction, services: Services, user_id: int, visitor: Visitor) -> None:
    """Record consent once for each user and pair of URLs. The row never expires."""
    settings = services.settings
    row = {"user_id": user_id, "terms_url": settings.terms_url, "privacy_url": settings.privacy_url}
    if settings.needs_consent and not tx.scalar(select(Consent.id).filter_by(**row).limit(1)):
        tx.execute(insert(Consent), {**row, "at": int(time.time())})
        services[AuditTrail].add(tx, "consent", user_id, visitor)
