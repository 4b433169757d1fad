"""Adopt a Java backend's sessions: index them and add our fields, so that we can end them."""

import time
from collections.abc import Iterator
from itertools import chain

from hmdp.accounts import account_state
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.core.db import Record
from hmdp.core.redis import Script, Store, keys
from hmdp.core.redis.calls import SET_FIELDS
from hmdp.core.redis.connection import scan
from hmdp.core.services import Services
from hmdp.core.settings import DAY, Settings
from hmdp.sessions import devices
from hmdp.sessions.refresh import refresh_sessions
from hmdp.sessions.revocation.confirm import end_if_missed
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import SESSION, AdoptionGuards, Sessions
from hmdp.sessions.types import Details, Kind, Session

LONGEST_JAVA_TTL = 25 * DAY
_ADOPT = Script.load(__file__, "adopt_session", uses=SET_FIELDS)


def adopt(services: Services, user_id: int, key: str, *, in_use: bool) -> bool:
    """Adopt one session. Return False if it had to be ended instead."""
    with services.database_check():
        return _adopt(services, user_id, key, in_use)


def _adopt(services: Services, user_id: int, key: str, in_use: bool) -> bool:
    # Index it before asking the database, so that a revoke-all at the same time cannot miss it.
    index_size = services[Sessions].index.add(user_id, key, score=0)
    row = account_state.of(services.db, user_id)
    # Its age is unknown, so assume that it is as old as a Java session can be.
    if end_if_missed(services, user_id, key, int(time.time()) - LONGEST_JAVA_TTL) is not None:
        return False
    guards = services[AdoptionGuards]
    account = accounts.by_id(services.db, user_id) if row or guards else None
    # The Java backend asks for no second factor, and knows of no dormancy.
    if account and (account.factors or any(refuses(account) for refuses in guards)):
        services[Sessions].end(user_id, [key])
        return False
    if row and row.profile_edited:
        refresh_sessions(services, user_id)
    add_our_fields(services.store, services.settings, key, row, services.installation_id)
    if in_use:
        devices.end_over_cap(services, user_id, index_size)
        services[Stats].mark_online(user_id)
        services[ActivityLog].record(user_id)
    return True


def add_our_fields(
    store: Store, settings: Settings, key: str, state: Record | None, installation: str
) -> None:
    """Add our fields to a session, unless it has ended or has them already."""
    sessions, idle = Sessions(store, settings), keys.jittered(settings.session_ttl, settings)
    details = Details(Kind(), idle, installation_id=installation)
    if state:
        roles = frozenset((state.roles or "").split())
        details = details._replace(revoke_all_seen=state.revoked_all_at or 0, roles=roles)
    values = chain(*sessions.fields_for(details).items())
    store.run(_ADOPT, [sessions.redis_key_of(key)], idle, settings.session_lifetime, *values)


def adopt_all(services: Services) -> Iterator[str]:
    """Walk Redis, and yield for each session: "adopted", "ended" or "ours"."""
    for each in _in_layout_1(services):
        if each.deadline:
            yield "ours"
        else:
            yield "adopted" if adopt(services, each.user_id, each.key, in_use=False) else "ended"


def _in_layout_1(services: Services) -> Iterator[Session]:
    sessions, key = services[Sessions], keys.under(services.settings.token_prefix, SESSION)
    with services.store.masters() as masters:
        for batch in chain(*(scan(master, key("*")) for master in masters.values())):
            names = (name.decode(errors="replace") for name in batch)
            found = [sessions.session_key_of(name) for name in names if key.regex.fullmatch(name)]
            yield from filter(None, sessions.read(found))
