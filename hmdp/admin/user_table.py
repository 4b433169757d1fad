"""The filters and the columns of the admin's table of users."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from hmdp.accounts import queries as accounts
from hmdp.accounts.models import AccountState, Activity, User
from hmdp.accounts.queries import Account
from hmdp.admin.schemas import LISTED_USER
from hmdp.admin.search import Filters
from hmdp.core.services import Services
from hmdp.core.settings import DAY
from hmdp.sessions.store import Sessions
from hmdp.web.schemas import iso_time


def filters(services: Services, *, role: str, state: str, joined: int, seen: int) -> Filters:
    """Return the conditions for those that are set. `joined` and `seen` are in days."""
    now, banned = int(time.time()), select(AccountState.user_id).where(AccountState.banned)
    conditions = (
        (role, accounts.with_role(role.lower())),
        (state, User.id.in_(banned) if state == "banned" else User.id.not_in(banned)),
        (joined, accounts.created_at(services.db) >= now - joined * DAY),
        (seen, (Activity.user_id == User.id) & (Activity.at >= now - seen * DAY)),
    )
    # In the order of tb_user, MariaDB would look up every user's activity, one by one.
    id_ = Activity.user_id if seen else User.id
    return Filters([where for is_set, where in conditions if is_set], id_.expression)


def rows(services: Services, users: Sequence[Account]) -> list[dict[str, Any]]:
    """Return the users as the API lists them, each with `joinedAt` and `seenAt`."""
    ids = [user.id for user in users]
    query = select(User.id, accounts.created_at(services.db), Activity.at).where(User.id.in_(ids))
    in_sessions = services[Sessions].last_seen(ids)  # activity reaches the database late
    times = {}
    for id_, joined, active in services.db.read(
        query.outerjoin(Activity, Activity.user_id == User.id)
    ):
        seen = max(active or 0, in_sessions[id_])
        times[id_] = {
            "joinedAt": joined and iso_time(int(joined)),
            "seenAt": seen and iso_time(seen),
        }
    return [LISTED_USER.dump(user) | times[user.id] for user in users if user.id in times]
