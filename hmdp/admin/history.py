"""Reading the audit trail, by the filters that an admin types."""

import re
from contextlib import nullcontext, suppress
from datetime import date, datetime, time, timedelta, timezone

from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail, Page
from hmdp.accounts.queries import Account
from hmdp.accounts.roles import PRIVILEGED
from hmdp.admin.search import record_search
from hmdp.core.errors import InvalidPhone, InvalidRequest
from hmdp.core.phone import clean_digits, is_phone, normalise
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor

_PERSON = re.compile("(?:user|admin|support):([0-9]+)")


def find_entries(
    services: Services,
    visitor: Visitor,
    user_id: int | None = None,
    *,
    user: str,
    action: str,
    actor: str,
    page: int,
    since: date | None,
    until: date | None,
    utc_offset: int | None,
) -> Page:
    """Return a page of the entries that match. An empty filter matches every entry.

    Support sees only the entries about users, and none about keys, clients or blocks.
    """
    for typed in (user, actor):
        if is_phone(typed, services.settings.regions):  # the answer shows whose it is
            record_search(services, typed, visitor)
    if user and (user_id := _id_of(services, user)) is None:
        raise InvalidRequest("bad_user", field="user")
    if since and until and since > until:
        raise InvalidRequest("days_reversed", field="until")
    actors = _actors(services, actor) if actor else []
    may_read_it_all = user_id is None and (action or actor)
    with services.slow_work.slot() if may_read_it_all else nullcontext():
        return services[AuditTrail].recent(
            user_id,
            page=page,
            action=action,
            actors=actors,
            only_of_users=visitor.is_support,
            since=_start_of(since, utc_offset) if since else 0,
            before=_start_of(until + timedelta(days=1), utc_offset) if until else 0,
        )


def _start_of(day: date, utc_offset: int | None) -> int:
    zone = None if utc_offset is None else timezone(timedelta(minutes=utc_offset))
    return int(datetime.combine(day, time(), zone).timestamp())


def people_in(services: Services, page: Page) -> dict[int, Account]:
    """Return the accounts that the entries name, apart from deleted ones."""
    ids = {each for entry in page.entries for each in (entry.user_id, id_in(entry.actor))}
    return accounts.among(services.db, {each for each in ids if each is not None})


def id_in(actor: str | None) -> int | None:
    """Return the user's id in an actor such as `admin:7`, or None for a service or a command."""
    person = _PERSON.fullmatch(actor or "")
    return int(person[1]) if person else None


def _id_of(services: Services, typed: str) -> int | None:
    """Return the id for a typed phone or id. The id may be a deleted user's."""
    with suppress(InvalidPhone):
        if account := accounts.by_phone(services.db, normalise(typed, services.settings.regions)):
            return account.id
    digits = clean_digits(typed)
    return int(digits) if accounts.ID_FORM.fullmatch(digits) else None


def _actors(services: Services, typed: str) -> list[str]:
    user_id = _id_of(services, typed)
    people = [] if user_id is None else [f"{kind}:{user_id}" for kind in ("user", *PRIVILEGED)]
    return [typed, f"service:{typed}", *people]
