"""Collect all that is stored about a user, for their download."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Semaphore
from typing import IO, Any, NamedTuple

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


class Export(NamedTuple):
    """A user's data. The two long lists are read a page at a time, as they are used."""

    short_parts: dict[str, Any]
    endings: Iterator[Sequence[Record]]
    activity: Iterator[Sequence[Record]]


@contextmanager
def exporting(services: Services, user_id: int, visitor: Visitor) -> Iterator[Export]:
    """Yield the user's data. If the block fails, it does not count against the user's limit."""
    account, limits = accounts.existing(services.db, user_id), services[Limits]
    with services.slow_work.slot():
        paid = limits.charge(Budget([limits.exports_of(user_id)]))
        try:
            services[AuditTrail].record("export", user_id, visitor)  # as it shows the whole phone
            lists = (
                revocations.pages_of(services.db, user_id),
                services[AuditTrail].pages_of(user_id),
            )
            yield Export(_short_parts(services, account), *lists)
        except Failure:
            limits.refund(paid.budget.spends, paid.at)
            raise


def write_json(data: Export, file: IO[bytes]) -> None:
    file.write(b'{"success":true,"data":' + orjson.dumps(data.short_parts).removesuffix(b"}"))
    for name, pages, describe in (
        (b"endings", data.endings, endings_in),
        (b"activity", data.activity, schemas.OWN_ACTIVITY.dump),
    ):
        file.write(b',"%s":[' % name)
        for number, text in enumerate(in_turn(orjson.dumps(describe(page)) for page in pages)):
            file.write((b"," if number else b"") + text[1:-1])
        file.write(b"]")
    file.write(b"}}")


def in_turn(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the pieces, making each while no other export makes one."""
    while True:
        with _one_page_at_a_time:
            if (piece := next(pieces, None)) is None:
                return
        yield piece


def endings_in(rows: Sequence[Record]) -> list[dict[str, Any]]:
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
        "previousPhone": row and row.previous_phone,
        "hasPassword": bool(account.password),
        "admin": bool(account.is_admin),
        "roles": sorted(account.roles),
        "createTime": times.create_time,  # in the database's time zone, as is the next
        "updateTime": times.update_time,
        "lastActiveAt": active_at and iso_time(active_at),
        "lastCodeAt": activity and activity.code_at and iso_time(activity.code_at),
    }
