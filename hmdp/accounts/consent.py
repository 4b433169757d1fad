"""Agreeing to the terms and the privacy policy, on a site that has them."""

from hmdp.accounts import consent_queries as consents
from hmdp.accounts.audit import AuditTrail
from hmdp.core.db.engine import Transaction
from hmdp.core.errors import ConsentRequired
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor


def require_consent(services: Services, *, agree: bool) -> None:
    if services.settings.needs_consent and not agree:
        raise ConsentRequired(field="agree")


def note_consent(tx: Transaction, services: Services, user_id: int, visitor: Visitor) -> None:
    """Once for each user and pair of addresses. Unlike an audit entry, the row never ages out."""
    settings = services.settings
    documents = {"terms_url": settings.terms_url, "privacy_url": settings.privacy_url}
    if settings.needs_consent and consents.add_if_new(tx, user_id, **documents):
        services[AuditTrail].add(tx, "consent", user_id, visitor)
