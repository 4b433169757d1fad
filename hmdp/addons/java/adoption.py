"""Bring a Java backend's sessions, which are in no index, under control."""

import time
from collections.abc import Iterator

from hmdp.accounts import queries as accounts
from hmdp.accounts import standing
from hmdp.accounts.activity import ActivityLog
from hmdp.addons.java.other_prefixes import other_prefixes
from hmdp.core.redis import keys
from hmdp.core.services import Services
from hmdp.core.settings import DAY
from hmdp.sessions import devices
from hmdp.sessions.revocation.confirm import end_if_missed
from hmdp.sessions.revocation.log import EndingLog
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import AdoptionGuards, Sessions

LONGEST_JAVA_TTL = 25 * DAY


def adopt(services: Services, user_id: int, ref: str, *, in_use: bool) -> bool:
    """False if the session had to be ended instead."""
    with services.database_check():
        return _adopt(services, user_id, ref, in_use)


def _adopt(services: Services, user_id: int, ref: str, in_use: bool) -> bool:
    # Index first, then ask the database: a sweep either finds the session or shows up there.
    services[Sessions].index.add(user_id, ref, score=0)
    row = standing.of(services.db, user_id)
    # Its age is unknown, so it may be older than any sweep that it could have slept through.
    if end_if_missed(services, user_id, ref, int(time.time()) - LONGEST_JAVA_TTL) is not None:
        return False
    guards = services[AdoptionGuards]
    account = accounts.by_id(services.db, user_id) if row or guards else None
    # The Java backend asks for no second factor, and knows of no dormancy.
    if account and (account.factors or any(refuses(account) for refuses in guards)):
        services[Sessions].end(user_id, [ref])
        return False
    if account and row and row.profile_edited:
        services[Sessions].show_profile(user_id, account.nick_name, account.icon)
    sweep_seen = (row and row.swept_at) or 0
    services[Sessions].mark_adopted(
        ref, sweep_seen=sweep_seen, site_name=services[EndingLog].site_name
    )
    if in_use:
        devices.replace_oldest(services, user_id)
        services[Stats].mark_online(user_id)
        services[ActivityLog].note(user_id)
    return True


def adopt_all(services: Services) -> Iterator[str]:
    """Walk Redis, and yield for each session: "adopted", "ended" or "ours"."""
    for each in services[Sessions].in_layout_1():
        if each.deadline:
            yield "ours"
        else:
            yield "adopted" if adopt(services, each.user_id, each.ref, in_use=False) else "ended"


def prefix_hints(services: Services, most_batches: int | None = None) -> Iterator[str]:
    """Point out what look like a Java backend's sessions, where we do not look for them."""
    ours = services.settings.token_prefix
    for prefix, count in other_prefixes(services.store, ours, most_batches):
        yield (
            f"Keys that look like sessions are under {prefix} ({count} seen), but TOKEN_PREFIX is "
            f"{ours}. If they are your Java backend's, set HMDP_TOKEN_PREFIX={prefix} and give "
            f"any Redis ACL the patterns {keys.acl_patterns(prefix)}"
        )
