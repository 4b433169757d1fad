"""Reading and editing profiles."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import update

from hmdp.errors import NotFound
from hmdp.flows import accounts
from hmdp.flows.accounts import Account
from hmdp.models import Standing, User, UserInfo, db
from hmdp.services import Services
from hmdp.store import keys
from hmdp.store.profile_cache import Profile
from hmdp.store.sessions import SessionUser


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
    shown = {name: changes[name] for name in ("nick_name", "icon") if name in changes}
    details = {name: value for name, value in changes.items() if name not in shown}
    # This locks the standing's row, so edits and a deletion take turns.
    if not accounts.mark(user_id, Standing.deleted.is_(False), profile_edited=True):
        raise NotFound("no_such_user")
    if shown:
        db.session.execute(update(User).where(User.id == user_id).values(shown))
    if details:
        db.session.merge(UserInfo(user_id=user_id, **details))
    db.session.commit()
    services.profiles.forget(user_id)
    return show_on_devices(services, user_id)


def show_on_devices(services: Services, user_id: int) -> Account:
    """Copy the profile into every live session, again if another edit came in between."""
    shown = None
    while shown != card(account := accounts.existing(user_id)):
        services.sessions.show_profile(user_id, account.nick_name, account.icon)
        shown = card(account)
    return account
