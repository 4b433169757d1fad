"""Reading and editing profiles."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from hmdp.accounts import queries as accounts
from hmdp.accounts import standing
from hmdp.accounts.profile_cache import Profile, ProfileCache
from hmdp.accounts.queries import Account
from hmdp.core.errors import NotFound
from hmdp.core.redis import keys
from hmdp.core.services import Services
from hmdp.me import queries as profiles
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionUser


def card(user: Account | SessionUser) -> dict[str, Any]:
    return {"id": user.id, "nickName": user.nick_name, "icon": user.icon}


def cached_card(services: Services, user_id: int) -> Profile:
    return services[ProfileCache].get(keys.CACHED_USER, user_id, partial(_load_card, services))


def cached_info(services: Services, user_id: int, *, viewer_id: int) -> Profile:
    if services.settings.profile_visibility == "own" and viewer_id != user_id:
        return None
    return services[ProfileCache].get(keys.CACHED_INFO, user_id, partial(load_info, services))


def _load_card(services: Services, user_id: int) -> Profile:
    account = accounts.by_id(services.db, user_id)
    return card(account) if account else None


def load_info(services: Services, user_id: int) -> Profile:
    row = profiles.details_of(services.db, user_id)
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
    accounts.existing(services.db, user_id)
    with services.db.transaction() as tx:
        # This locks the standing's row, so edits and a deletion take turns.
        if not standing.note_profile_edit(tx, user_id):
            raise NotFound("no_such_user")
        profiles.change(tx, user_id, changes)
    services[ProfileCache].forget(user_id)
    return show_on_devices(services, user_id)


def show_on_devices(services: Services, user_id: int) -> Account:
    """Copy the profile into every live session, again if another edit came in between."""
    shown = None
    while shown != card(account := accounts.existing(services.db, user_id)):
        services[Sessions].show_profile(user_id, account.nick_name, account.icon)
        shown = card(account)
    return account
