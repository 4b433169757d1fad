"""The admin's search for users. Each gives a page of matches, and their total."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, or_, select, union
from sqlalchemy.exc import DBAPIError

from hmdp.accounts import phone_tails
from hmdp.accounts.models import PhoneTail, User
from hmdp.accounts.queries import ACCOUNTS, Account
from hmdp.core.db import site
from hmdp.core.db.engine import Database
from hmdp.core.db.failures import is_unfit_text

PAGE_SIZE = 20
Found = tuple[list[Account], int]


def by_digits(db: Database, text: str, digits: str, page: int) -> Found:
    """The id, and phones that start or end so. Among the newest users, all of `anywhere` too."""
    unindexed = User.id > site.read(db).tails_up_to
    ids = select(User.id)
    sources = [ids.where(User.id == int(digits)), ids.where(unindexed, _holds(text, digits))]
    if len(digits) >= phone_tails.DIGITS:
        sources += [_starting_with(digits), _starting_with(f"+{digits}"), _ending_with(digits)]
    return _among(db, sources, digits, page)


def by_ends(db: Database, head: str, tail: str, page: int) -> Found:
    """The phones that a masked one, such as `138****8000`, may stand for."""
    sources = [_starting_with(head)]
    if len(tail) >= phone_tails.DIGITS:
        sources = [_ending_with(tail), select(User.id).where(User.id > site.read(db).tails_up_to)]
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
    with db.reading() as connection:
        found, total = _page(connection, matches.c.id, [], digits, page)
        return _accounts(connection, found), total


def anywhere(db: Database, text: str, digits: str, page: int) -> Found:
    """Inside nicknames, and for `digits` inside phones too. This reads the whole table."""
    with db.scanning() as connection:
        where = [_holds(text, digits)] if text else []
        found, total = _page(connection, User.id.expression, where, digits, page)
        return _accounts(connection, found), total


def _holds(text: str, digits: str) -> ColumnElement[bool]:
    matches = [User.nick_name.icontains(text, autoescape=True)]
    if digits:
        matches.append(User.id == int(digits))
    if len(digits) >= phone_tails.DIGITS:
        matches.append(User.phone.contains(digits))
    return or_(*matches)


def _page(
    connection: Connection, id_: ColumnElement[int], where: list[Any], digits: str, page: int
) -> tuple[list[int], int]:
    order = [(id_ == int(digits)).desc(), id_.desc()] if digits else [id_.desc()]
    skipped = (page - 1) * PAGE_SIZE
    query = select(id_).where(*where).order_by(*order).limit(PAGE_SIZE).offset(skipped)
    try:
        ids = list(connection.scalars(query))
    except DBAPIError as error:
        if is_unfit_text(error):
            return [], 0  # no nickname holds what its column cannot
        raise
    if len(ids) < PAGE_SIZE and (ids or not skipped):
        return ids, skipped + len(ids)  # the last page, so no second pass has to count
    return ids, connection.scalar(select(func.count(id_)).where(*where)) or 0


def _accounts(connection: Connection, ids: list[int]) -> list[Account]:
    rows = connection.execute(ACCOUNTS.where(User.id.in_(ids))) if ids else ()
    return sorted(map(Account._make, rows), key=lambda account: ids.index(account.id))
