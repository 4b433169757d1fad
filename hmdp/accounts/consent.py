"""Agreeing to the terms and the privacy policy, on a site that has them."""

import time

from sqlalchemy import insert, select

from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import Consent
from hmdp.core.db import Transaction
from hmdp.core.errors import ConsentRequired
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor


def require_consent(services: Services, *, agree: bool) -> None:
    if services.settings.needs_consent and not agree:
        raise ConsentRequired(field="agree")


def record_consent(tx: Transaction, services: Services, user_id: int, visitor: Visitor) -> None:
    """Once for each user and pair of addresses. Unlike an audit entry, the row never ages out."""
    settings = services.settings
    row = {"user_id": user_id, "terms_url": settings.terms_url, "privacy_url": settings.privacy_url}
    if settings.needs_consent and not tx.scalar(select(Consent.id).filter_by(**row).limit(1)):
        tx.execute(insert(Consent), {**row, "at": int(time.time())})
        services[AuditTrail].add(tx, "consent", user_id, visitor)
