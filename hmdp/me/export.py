"""Collect all that is stored about a user, for GET /user/export."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import select

from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import Consent, User
from hmdp.accounts.queries import Account
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.me import profile, schemas
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import card
from hmdp.sms.store import Deliveries
from hmdp.web.schemas import iso_time


class Exporters(list[Callable[[int], dict[str, Any]]]):
    """Each gives more fields for the export of a user's id. None may hold a secret."""


def everything_about(services: Services, user_id: int, visitor: Visitor) -> dict[str, Any]:
    db, account = services.db, accounts.existing(services.db, user_id)
    services[AuditTrail].record("export", user_id, visitor)  # because it shows the whole phone
    with services.slow_work.slot():  # there may be thousands of entries
        entries = schemas.OWN_ACTIVITY.dump(services[AuditTrail].all_of(user_id))
    exported = {
        "account": _account(services, account),
        "info": profile.load_info(services, user_id) or {},
        "consents": [
            {"at": iso_time(each.at), "termsUrl": each.terms_url, "privacyUrl": each.privacy_url}
            for each in db.read(select(Consent).filter_by(user_id=user_id).order_by(Consent.id))
        ],
        "sessions": schemas.SESSIONS.dump(services[Sessions].of_user(user_id)),
        "endings": [
            {"at": iso_time(each.at), "reason": each.reason or "logout", "session": each.session_id}
            for each in revocations.of_user(db, user_id)
        ],
        "activity": entries,
        "messages": schemas.Message(many=True).dump(services[Deliveries].to_phone(account.phone)),
    }
    for describe in services[Exporters]:
        exported |= describe(user_id)
    return exported


def _account(services: Services, account: Account) -> dict[str, Any]:
    [times] = services.db.read(select(User.create_time, User.update_time).filter_by(id=account.id))
    row = account_state.of(services.db, account.id)
    active_at = services[ActivityLog].recorded(account.id)
    activity = services[ActivityLog].row(account.id)
    return card(account) | {
        "phone": account.phone,
        "formerPhone": row and row.former_phone,
        "hasPassword": bool(account.password),
        "admin": bool(account.is_admin),
        "createTime": times.create_time,  # in the database's time zone, as is the next
        "updateTime": times.update_time,
        "lastActiveAt": active_at and iso_time(active_at),
        "lastCodeAt": activity and activity.code_at and iso_time(activity.code_at),
    }
