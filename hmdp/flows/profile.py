"""Reading and editing profiles."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.exc import DBAPIError

from hmdp.db.failures import is_unfit_text
from hmdp.db.models import Standing, User, UserInfo, db
from hmdp.errors import InvalidRequest, NotFound
from hmdp.flows import accounts
from hmdp.flows.accounts import Account
from hmdp.flows.services import Services
from hmdp.store import keys
from hmdp.store.profile_cache import Profile
from hmdp.store.sessions import SessionUser

_ON_THE_CARD = {"nick_name", "icon"}


def card(user: Account | SessionUser) -> dict[str, Any]:
    return {"id": user.id, "nickName": user.nick_name, "icon": user.icon}


def cached_card(services: Services, user_id: int) -> Profile:
    return services.profiles.get(keys.CACHED_USER, user_id, _load_card)


def cached_info(services: Services, user_id: int) -> Profile:
    return services.profiles.get(keys.CACHED_INFO, user_id, load_info)


def _load_card(user_id: int) -> Profile:
    account = accounts.by_id(user_id)
    return card(account) if account else None


def load_info(user_id: int) -> Profile:
    row = db.session.get(UserInfo, user_id)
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


def edit(services: Services, user_id: int, changes: Mapping[str, Any]) -> Account:
    accounts.existing(user_id)
    # This locks the standing's row, so edits and a deletion take turns.
    if not accounts.mark(user_id, Standing.deleted.is_(False), profile_edited=True):
        raise NotFound("no_such_user")
    if changes.keys() - _ON_THE_CARD:
        db.session.merge(UserInfo(user_id=user_id))
        db.session.flush()
    for name, value in changes.items():
        if not _store_whole(user_id, name, value):
            db.session.rollback()
            raise InvalidRequest("unfit_text", field="nickName" if name == "nick_name" else name)
    db.session.commit()
    services.profiles.forget(user_id)
    return show_on_devices(services, user_id)


def _store_whole(user_id: int, name: str, value: Any) -> bool:
    """False if the column cannot hold the value, as with an emoji in utf8mb3."""
    table, key = (User, User.id) if name in _ON_THE_CARD else (UserInfo, UserInfo.user_id)
    try:
        db.session.execute(update(table).where(key == user_id).values({name: value}))
    except DBAPIError as error:
        if is_unfit_text(error):
            return False
        raise
    # Outside its strict mode, MySQL stores "?" or cuts the text short, and reports no error.
    stored = select(getattr(table, name)).where(key == user_id)
    return not isinstance(value, str) or db.session.scalar(stored) == value


def show_on_devices(services: Services, user_id: int) -> Account:
    """Copy the profile into every live session, again if another edit came in between."""
    shown = None
    while shown != card(account := accounts.existing(user_id)):
        services.sessions.show_profile(user_id, account.nick_name, account.icon)
        shown = card(account)
    return account
