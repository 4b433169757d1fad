"""The admin's search for users. Each kind gives a page of matches, and their total."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Engine, Select, func, or_, select, union
from sqlalchemy.exc import DBAPIError

from hmdp.abuse.limits import Budget, Limits
from hmdp.accounts import phone_tails
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import PhoneTail, User
from hmdp.accounts.queries import ACCOUNTS, Account
from hmdp.core.db import Database
from hmdp.core.db.failures import as_failures, is_unfit_text
from hmdp.core.db.models import read_installation
from hmdp.core.errors import InvalidPhone
from hmdp.core.phone import clean_digits, normalise
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor

PAGE_SIZE = 20
Found = tuple[list[Account], int]
_ID = User.id.expression
_MASKED_PHONE = re.compile(r"(?:\+86)?(?P<head>\+?[0-9]{0,7})[*•]{2,}(?P<tail>[0-9]{0,4})")
_NAMED_ID = re.compile(rf"\(?(?:id|#):?({accounts.ID_FORM.pattern})\)?", re.IGNORECASE)


class Filters(NamedTuple):
    where: list[ColumnElement[bool]]
    id: ColumnElement[int]  # of the table to read first


class _Matches(NamedTuple):
    """The ids that a search finds."""

    id: ColumnElement[int]
    where: list[ColumnElement[bool]]
    first: Sequence[int] = ()  # those that are listed before the others
    is_indexed: bool = True


def find_users(
    services: Services,
    visitor: Visitor,
    text: str,
    page: int,
    *,
    filters: Filters | None = None,
    count_ahead: int | None = None,
) -> Found:
    """Return a page of the users who match the text and the filters.

    With `count_ahead`, the total stops at that many beyond the earlier pages.
    """
    record_search(services, text, visitor)
    found = _matches(services, text.strip())
    if filters and filters.where:
        joined = [] if found.id is _ID else [User.id == found.id]
        found = found._replace(id=filters.id, where=[*found.where, *joined, *filters.where])
    if found.is_indexed or (count_ahead and not found.where):
        return _page(services.db.engine, found, page, count_ahead)
    with services.slow_work.slot():  # this may read the whole table
        return _page(services.db.scan_engine, found, page, count_ahead)


def _matches(services: Services, text: str) -> _Matches:
    """Search by index for digits. Search the whole table for other text, or text in quotes."""
    with suppress(InvalidPhone):
        phone = normalise(text, services.settings.regions)
        holder = [each.id for each in [accounts.by_phone(services.db, phone)] if each]
        if ids := holder + accounts.that_had(services.db, phone):
            return _Matches(_ID, [User.id.in_(ids)], first=holder)
    named = _NAMED_ID.fullmatch(clean_digits(text))
    if named and accounts.by_id(services.db, int(named[1])):  # or else it may be a nickname
        return _Matches(_ID, [User.id == int(named[1])])
    masked = _MASKED_PHONE.fullmatch(clean_digits(text))
    if masked and (masked["head"] or len(masked["tail"]) == phone_tails.DIGITS):
        return _by_ends(services.db, masked["head"], masked["tail"])
    quoted = re.fullmatch('["“”](.+)["“”]', text)
    text = quoted[1] if quoted else text
    dialled = re.sub(r"^\+86(?=[0-9])|[+()-]", "", clean_digits(text))
    digits = dialled if accounts.ID_FORM.fullmatch(dialled) else ""
    if digits and not quoted:
        return _by_digits(services.db, text, digits)
    where = [_holds(text, digits)] if text else []
    if not quoted and (role := re.fullmatch(r"role[:：] ?(\S+)", text.lower())):
        where = [accounts.with_role(role[1])]
    return _Matches(_ID, where, [int(digits)] if digits else (), is_indexed=False)


def record_search(services: Services, text: str, visitor: Visitor) -> None:
    """Limit and audit a key's or support's search by digits, since a few unmask a number."""
    typed = clean_digits(text)
    digits_at = [digit.start() for digit in re.finditer("[0-9]", typed)]
    if not digits_at or not (visitor.key_name or visitor.is_support):
        return
    limits = services[Limits]
    limits.charge(Budget([limits.searches_by(visitor.key_name or visitor.name)]))
    # Keys read the audit trail too, so it shows no more digits than a mask does.
    shown = "".join("#" if at in digits_at[3:-4] else each for at, each in enumerate(typed))
    services[AuditTrail].record("search_digits", None, visitor, shown[:64])


def _by_digits(db: Database, text: str, digits: str) -> _Matches:
    """Match the id, and a phone's start or end. The unindexed newest users match anywhere."""
    unindexed = User.id > read_installation(db).tails_up_to
    ids = select(User.id)
    sources = [ids.where(User.id == int(digits)), ids.where(unindexed, _holds(text, digits))]
    if len(digits) >= phone_tails.DIGITS:
        sources += [starting_with(digits), starting_with(f"+{digits}"), _ending_with(digits)]
    return _Matches(union(*sources).subquery().c.id, [], first=[int(digits)])


def _by_ends(db: Database, head: str, tail: str) -> _Matches:
    """Find the phones that a masked one, such as `138****8000`, may stand for."""
    sources = [starting_with(head)]
    if len(tail) >= phone_tails.DIGITS:
        unindexed = User.id > read_installation(db).tails_up_to
        sources = [_ending_with(tail), select(User.id).where(unindexed)]
    fits = User.phone.like(f"{head}%{tail}")
    return _Matches(union(*(source.where(fits) for source in sources)).subquery().c.id, [])


def starting_with(start: str) -> Select[int]:
    """Return the query for the users whose stored phone begins so."""
    # A range, because not every database uses an index for LIKE.
    in_range = User.phone.between(start, start + "9" * 16)
    return select(User.id).where(in_range, User.phone.startswith(start))


def _ending_with(digits: str) -> Select[int]:
    same_tail = PhoneTail.tail == digits[-phone_tails.DIGITS :]
    indexed = select(User.id).join(PhoneTail, PhoneTail.user_id == User.id)
    return indexed.where(same_tail, User.phone.endswith(digits))


def _holds(text: str, digits: str) -> ColumnElement[bool]:
    """Match `text` inside nicknames, and `digits` as the id or inside phones."""
    matches = [User.nick_name.icontains(text, autoescape=True)]
    if digits:
        matches.append(User.id == int(digits))
    if len(digits) >= phone_tails.DIGITS:
        matches.append(User.phone.contains(digits))
    return or_(*matches)


def _page(engine: Engine, found: _Matches, page: int, count_ahead: int | None) -> Found:
    order: list[Any] = [*((found.id == each).desc() for each in found.first), found.id.desc()]
    every, skipped = select(found.id).where(*found.where), (page - 1) * PAGE_SIZE
    query = every.order_by(*order).limit(PAGE_SIZE).offset(skipped)
    counted = every.order_by(found.id.desc()).limit(skipped + count_ahead) if count_ahead else every
    with as_failures(), engine.connect() as connection:
        try:
            ids = list(connection.scalars(query))
        except DBAPIError as error:
            if is_unfit_text(error):
                return [], 0  # the column cannot hold this text, so nothing matches
            raise
        total = skipped + len(ids)  # right on the last page, which saves a second pass
        if len(ids) == PAGE_SIZE or (skipped and not ids):
            total = connection.scalar(select(func.count()).select_from(counted.subquery())) or 0
        rows = connection.execute(ACCOUNTS.where(User.id.in_(ids))) if ids else ()
        return sorted(map(Account._make, rows), key=lambda account: ids.index(account.id)), total
