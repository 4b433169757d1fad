"""Reading the audit trail, by the filters that an admin types."""

import re
from contextlib import nullcontext, suppress

from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail, Page
from hmdp.accounts.queries import Account
from hmdp.core.errors import InvalidPhone, InvalidRequest
from hmdp.core.phone import clean_digits, normalise
from hmdp.core.services import Services

_PERSON = re.compile("(?:user|admin):([0-9]+)")


def find_entries(
    services: Services, user_id: int | None = None, *, user: str, action: str, actor: str, page: int
) -> Page:
    """Return a page of the entries that match. An empty filter matches every entry."""
    if user and (user_id := _id_of(services, user)) is None:
        raise InvalidRequest("bad_user", field="user")
    actors = _actors(services, actor) if actor else []
    may_read_it_all = user_id is None and (action or actor)
    with services.slow_work.slot() if may_read_it_all else nullcontext():
        return services[AuditTrail].recent(user_id, page=page, action=action, actors=actors)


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
    return int(digits) if re.fullmatch("[0-9]{1,18}", digits) else None


def _actors(services: Services, typed: str) -> list[str]:
    user_id = _id_of(services, typed)
    people = [] if user_id is None else [f"user:{user_id}", f"admin:{user_id}"]
    return [typed, f"service:{typed}", *people]
