"""What an admin does to users. Each commits, then sweeps; a repeat finishes a failed sweep."""

import re
from typing import Any

from sqlalchemy import func, or_, select
from sqlalchemy.exc import DBAPIError

from hmdp.common.visitor import Visitor
from hmdp.db.failures import is_unfit_text
from hmdp.db.models import Standing, User, db
from hmdp.errors import InvalidPhone
from hmdp.flows import accounts, audit
from hmdp.flows.accounts import Account
from hmdp.flows.devices import sweep_mark
from hmdp.flows.services import Services
from hmdp.phone import clean_digits, normalise

PAGE_SIZE = 20


def search(services: Services, text: str, page: int) -> tuple[list[Account], int]:
    """A whole phone uses the index. Otherwise: that id, then nicknames and parts of phones."""
    text = text.strip()
    try:
        if account := accounts.by_phone(normalise(text, services.settings.regions)):
            return [account] if page == 1 else [], 1
    except InvalidPhone:
        pass
    matches = [User.nick_name.icontains(text, autoescape=True)] if text else []
    order: list[Any] = [User.id.desc()]
    if re.fullmatch("[0-9]{1,18}", digits := clean_digits(text)):
        matches.append(User.id == int(digits))
        order.insert(0, (User.id == int(digits)).desc())
        if len(digits) >= 4:
            matches.append(User.phone.contains(digits))
    where = [or_(*matches)] if matches else []
    try:
        total = db.session.scalar(select(func.count()).select_from(User).where(*where))
    except DBAPIError as error:
        if not is_unfit_text(error):
            raise
        db.session.rollback()
        total = 0  # no nickname holds what its column cannot
    if not total:
        return [], 0
    query = accounts.ACCOUNTS.where(*where).order_by(*order)
    rows = db.session.execute(query.limit(PAGE_SIZE).offset((page - 1) * PAGE_SIZE))
    return [Account._make(row) for row in rows], total


def kick(services: Services, user_id: int, admin: Visitor) -> int:
    accounts.existing(user_id)
    accounts.mark(user_id, **sweep_mark("kicked"))
    audit.record(services, "kick", user_id, admin)
    return services.sessions.end_all(user_id, "kicked")


def ban(services: Services, user_id: int, admin: Visitor) -> int:
    accounts.existing(user_id)
    accounts.mark(user_id, banned=True, generation=Standing.generation + 1, **sweep_mark("banned"))
    audit.record(services, "ban", user_id, admin)
    return services.sessions.end_all(user_id, "banned")


def unban(services: Services, user_id: int, admin: Visitor) -> None:
    accounts.existing(user_id)
    accounts.mark(user_id, banned=False)
    audit.record(services, "unban", user_id, admin)


def set_admin(services: Services, user_id: int, is_admin: bool, admin: Visitor) -> None:
    accounts.mark(user_id, is_admin=is_admin, demotions=Standing.demotions + int(not is_admin))
    audit.record(services, "promote" if is_admin else "demote", user_id, admin)
