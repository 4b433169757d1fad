"""Profiles: the nickname and icon in `tb_user`, and the details in `tb_user_info`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.exc import DBAPIError

from hmdp import signals
from hmdp.abuse.fixed_codes import record_of
from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.events import Event, Events
from hmdp.accounts.models import User, UserInfo
from hmdp.accounts.profile_cache import CACHED_INFO, CACHED_USER, Profile, ProfileCache
from hmdp.accounts.queries import Account
from hmdp.core.db import Transaction, insert_if_missing
from hmdp.core.db.failures import is_unfit_text
from hmdp.core.errors import InvalidRequest
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.sessions.refresh import record_refresh, refresh_sessions
from hmdp.sessions.types import card

_ON_THE_CARD = {"nick_name", "icon"}


class IconListeners(list[Callable[[Transaction, int, str], None]]):
    """Each is given a user's id and their new icon, in the transaction that changes it."""


def cached_card(services: Services, user_id: int) -> Profile:
    return services[ProfileCache].get(CACHED_USER, user_id, partial(_load_card, services))


def cached_info(services: Services, user_id: int, *, viewer_id: int) -> Profile:
    if services.settings.profile_visibility == "own" and viewer_id != user_id:
        return None
    return services[ProfileCache].get(CACHED_INFO, user_id, partial(load_info, services))


def _load_card(services: Services, user_id: int) -> Profile:
    account = accounts.by_id(services.db, user_id)
    return card(account) if account else None


def load_info(services: Services, user_id: int) -> Profile:
    row = services.db.first(select(UserInfo).where(UserInfo.user_id == user_id))
    if row is None:
        return None
    info = {
        "userId": row.user_id,
        "city": row.city,
        "introduce": row.introduce,
        "fans": row.fans,
        "followee": row.followee,
        "gender": None if row.gender is None else bool(row.gender),
        "birthday": row.birthday and str(row.birthday),
        "credits": row.credits,
        "level": None if row.level is None else bool(row.level),
    }
    return {name: value for name, value in info.items() if value is not None}


def edit(
    services: Services,
    user_id: int,
    changes: Mapping[str, Any],
    *,
    by_code: Visitor | None = None,
    also: Callable[[Transaction], object] = lambda tx: None,
) -> Account:
    """Change the profile, and return the account. Only a real change is announced.

    `by_code` is the actor when the application's code makes the change, which is then audited.
    `also` makes further writes in the same transaction.
    """
    accounts.existing(services.db, user_id)
    with services.db.transaction() as tx:
        account = account_state.lock(tx, user_id, profile_edited=True)
        changed = _change(tx, account, changes)
        for listener in services[IconListeners] if "icon" in changed else ():
            listener(tx, user_id, changes["icon"])
        also(tx)
        if changed:
            if by_code:  # which may run in another process than the embedded store
                record_refresh(tx, user_id)
                services[AuditTrail].add(tx, "edit_profile", user_id, by_code)
            services[Events].record(tx, Event.UPDATED, user_id)
    account = account._replace(**{name: changes[name] for name in changed & _ON_THE_CARD})
    try:
        refresh_sessions(services, user_id)
    finally:  # the change is committed, whatever Redis does
        if changed:
            signals.updated.tell(services.app, user=record_of(services, account))
    return account


def _change(tx: Transaction, account: Account, changes: Mapping[str, Any]) -> set[str]:
    """Write the values that differ, and return their names."""
    before = account._asdict()
    if changes.keys() - _ON_THE_CARD:
        insert_if_missing(tx, UserInfo, user_id=account.id)
        before |= tx.execute(select(UserInfo).filter_by(user_id=account.id)).one()._asdict()
    changed = [name for name, value in changes.items() if value != before[name]]
    for name in changed:
        if not _store_whole(tx, account.id, name, changes[name]):
            raise InvalidRequest("unfit_text", field="nickName" if name == "nick_name" else name)
    return set(changed)


def _store_whole(tx: Transaction, user_id: int, name: str, value: Any) -> bool:
    """Write one column. Return False if it cannot hold the value, such as an emoji in utf8mb3."""
    table, key = (User, User.id) if name in _ON_THE_CARD else (UserInfo, UserInfo.user_id)
    try:
        tx.execute(update(table).where(key == user_id).values({name: value}))
    except DBAPIError as error:
        if is_unfit_text(error):
            return False
        raise
    # Outside its strict mode, MySQL stores "?" or cuts the text short, and reports no error.
    stored = select(getattr(table, name)).where(key == user_id)
    return not isinstance(value, str) or tx.scalar(stored) == value
