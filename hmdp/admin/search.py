"""The admin's search for users. Each kind gives a page of matches, and their total."""

import re
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, Engine, Select, func, or_, select, union
from sqlalchemy.exc import DBAPIError

from hmdp.abuse.limits import Budget, Limits
from hmdp.accounts import phone_tails
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import AccountState, PhoneTail, User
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
_MASKED_PHONE = re.compile(r"(?:\+86)?(?P<head>\+?[0-9]{1,7})[*•]{2,}(?P<tail>[0-9]{1,4})")


def find_users(services: Services, visitor: Visitor, text: str, page: int) -> Found:
    """Search by index for digits. Search the whole table for other text, or text in quotes."""
    record_search(services, text, visitor)
    text = text.strip()
    with suppress(InvalidPhone):
        phone = normalise(text, services.settings.regions)
        holder = accounts.by_phone(services.db, phone)
        if found := [*filter(None, [holder]), *accounts.that_had(services.db, phone)]:
            return found if page == 1 else [], len(found)
    if masked := _MASKED_PHONE.fullmatch(clean_digits(text)):
        return _by_ends(services.db, masked["head"], masked["tail"], page)
    quoted = re.fullmatch('["“”](.+)["“”]', text)
    text = quoted[1] if quoted else text
    dialled = re.sub(r"^\+86(?=[0-9])|[+()-]", "", clean_digits(text))
    digits = dialled if accounts.ID_FORM.fullmatch(dialled) else ""
    if digits and not quoted:
        return _by_digits(services.db, text, digits, page)
    where = [_holds(text, digits)] if text else []
    if not quoted and (role := re.fullmatch(r"role[:：] ?(\S+)", text.lower())):
        where = [User.id.in_(select(AccountState.user_id).where(accounts.has_role(role[1])))]
    with services.slow_work.slot():  # this reads the whole table
        return _page(services.db.scan_engine, User.id.expression, where, digits, page)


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


def _by_digits(db: Database, text: str, digits: str, page: int) -> Found:
    """Match the id, and a phone's start or end. The unindexed newest users match anywhere."""
    unindexed = User.id > read_installation(db).tails_up_to
    ids = select(User.id)
    sources = [ids.where(User.id == int(digits)), ids.where(unindexed, _holds(text, digits))]
    if len(digits) >= phone_tails.DIGITS:
        sources += [_starting_with(digits), _starting_with(f"+{digits}"), _ending_with(digits)]
    return _among(db, sources, digits, page)


def _by_ends(db: Database, head: str, tail: str, page: int) -> Found:
    """Find the phones that a masked one, such as `138****8000`, may stand for."""
    sources = [_starting_with(head)]
    if len(tail) >= phone_tails.DIGITS:
        unindexed = User.id > read_installation(db).tails_up_to
        sources = [_ending_with(tail), select(User.id).where(unindexed)]
    fits = User.phone.like(f"{head}%{tail}")
    return _among(db, [source.where(fits) for source in sources], "", page)


def _starting_with(start: str) -> Select[int]:
    # A range, because not every database uses an index for LIKE.
    in_range = User.phone.between(start, start + "9" * 16)
    return select(User.id).where(in_range, User.phone.startswith(start))


def _ending_with(digits: str) -> Select[int]:
    same_tail = PhoneTail.tail == digits[-phone_tails.DIGITS :]
    indexed = select(User.id).join(PhoneTail, PhoneTail.user_id == User.id)
    return indexed.where(same_tail, User.phone.endswith(digits))


def _among(db: Database, sources: list[Select[int]], digits: str, page: int) -> Found:
    matches = union(*sources).subquery()
    return _page(db.engine, matches.c.id, [], digits, page)


def _holds(text: str, digits: str) -> ColumnElement[bool]:
    """Match `text` inside nicknames, and `digits` as the id or inside phones."""
    matches = [User.nick_name.icontains(text, autoescape=True)]
    if digits:
        matches.append(User.id == int(digits))
    if len(digits) >= phone_tails.DIGITS:
        matches.append(User.phone.contains(digits))
    return or_(*matches)


def _page(
    engine: Engine, id_: ColumnElement[int], where: list[Any], digits: str, page: int
) -> Found:
    order = [(id_ == int(digits)).desc(), id_.desc()] if digits else [id_.desc()]
    skipped = (page - 1) * PAGE_SIZE
    query = select(id_).where(*where).order_by(*order).limit(PAGE_SIZE).offset(skipped)
    with as_failures(), engine.connect() as connection:
        try:
            ids = list(connection.scalars(query))
        except DBAPIError as error:
            if is_unfit_text(error):
                return [], 0  # the column cannot hold this text, so nothing matches
            raise
        total = skipped + len(ids)  # right on the last page, which saves a second pass
        if len(ids) == PAGE_SIZE or (skipped and not ids):
            total = connection.scalar(select(func.count(id_)).where(*where)) or 0
        rows = connection.execute(ACCOUNTS.where(User.id.in_(ids))) if ids else ()
        return sorted(map(Account._make, rows), key=lambda account: ids.index(account.id)), total
