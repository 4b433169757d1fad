"""Collect all that is stored about a user, for GET /user/export."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from threading import Semaphore
from typing import IO, Any

import orjson
from sqlalchemy import select

from hmdp.abuse.limits import Budget, Limits
from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import Consent, User
from hmdp.accounts.queries import Account
from hmdp.core.db import Record
from hmdp.core.errors import Failure
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.me import profile, schemas
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import card
from hmdp.sms.store import Deliveries
from hmdp.web.schemas import iso_time

_one_page_at_a_time = Semaphore()  # or many long exports would leave session checks no CPU


class Exporters(list[Callable[[int], dict[str, Any]]]):
    """Each gives more fields for the export of a user's id. None may hold a secret."""


def write_export(services: Services, user_id: int, visitor: Visitor, file: IO[bytes]) -> None:
    """Write a JSON object to the file. A failed export does not count against the user's limit."""
    account, limits = accounts.existing(services.db, user_id), services[Limits]
    with services.slow_work.slot():
        paid = limits.charge(Budget([limits.exports_of(user_id)]))
        try:
            services[AuditTrail].record("export", user_id, visitor)  # as it shows the whole phone
            _write(services, account, file)
        except Failure:
            limits.refund(paid.budget.spends, paid.at)
            raise


def _write(services: Services, account: Account, file: IO[bytes]) -> None:
    file.write(orjson.dumps(_short_parts(services, account)).removesuffix(b"}"))
    file.write(b',"endings":')
    _write_list(file, revocations.pages_of(services.db, account.id), _endings)
    file.write(b',"activity":')
    _write_list(file, services[AuditTrail].pages_of(account.id), schemas.OWN_ACTIVITY.dump)
    file.write(b"}")


def _write_list(file: IO[bytes], pages: Iterator[Any], describe: Callable[[Any], Any]) -> None:
    """Write the pages as one JSON list, with only one of them in memory at a time."""
    file.write(b"[")
    for number in count():
        with _one_page_at_a_time:
            if (rows := next(pages, None)) is None:
                break
            file.write((b"," if number else b"") + orjson.dumps(describe(rows))[1:-1])
    file.write(b"]")


def _endings(rows: Sequence[Record]) -> list[dict[str, Any]]:
    return [
        {"at": iso_time(each.at), "reason": each.reason or "logout", "session": each.session_id}
        for each in rows
    ]


def _short_parts(services: Services, account: Account) -> dict[str, Any]:
    db, user_id = services.db, account.id
    exported = {
        "account": _account(services, account),
        "info": profile.load_info(services, user_id) or {},
        "consents": [
            {"at": iso_time(each.at), "termsUrl": each.terms_url, "privacyUrl": each.privacy_url}
            for each in db.read(select(Consent).filter_by(user_id=user_id).order_by(Consent.id))
        ],
        "sessions": schemas.SESSIONS.dump(services[Sessions].of_user(user_id)),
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
        "roles": sorted(account.roles),
        "createTime": times.create_time,  # in the database's time zone, as is the next
        "updateTime": times.update_time,
        "lastActiveAt": active_at and iso_time(active_at),
        "lastCodeAt": activity and activity.code_at and iso_time(activity.code_at),
    }
