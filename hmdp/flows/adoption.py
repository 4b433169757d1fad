"""Bring sessions that are in no index, such as a Java backend's, under control."""

import time
from collections.abc import Iterator

from hmdp.db.failures import as_failures
from hmdp.db.models import Standing
from hmdp.flows import accounts, devices
from hmdp.flows.services import Services
from hmdp.settings import DAY
from hmdp.store import keys
from hmdp.store.other_prefixes import other_prefixes
from hmdp.store.sessions import ADDRESS, CLIENT, DEVICE, KIND, Session

LONGEST_JAVA_TTL = 25 * DAY


def adopt_on_first_use(services: Services, user_id: int, ref: str) -> None:
    if _adopt(services, user_id, ref):
        devices.replace_oldest(services, user_id)
        services.stats.mark_online(user_id)


def _adopt(services: Services, user_id: int, ref: str) -> bool:
    """Index first, then ask the database: a sweep either finds the session or shows up there."""
    services.sessions.index(user_id, ref, score=0)
    with services.app_context(), as_failures():
        standing = accounts.standing_of(user_id)
        # Its age is unknown, so it may be older than any sweep that it could have slept through.
        if _ended_by(services, standing, user_id, ref, login_at=time.time() - LONGEST_JAVA_TTL):
            return False
        if standing and standing.profile_edited and (account := accounts.by_id(user_id)):
            services.sessions.show_profile(user_id, account.nick_name, account.icon)
    services.sessions.mark_adopted(ref, {KIND: "plain", CLIENT: "web", DEVICE: "", ADDRESS: ""})
    return True


def restore_index_entry(services: Services, session: Session) -> None:
    user_id, ref = session.user_id, session.ref
    if session.deadline:
        services.sessions.index(user_id, ref, session.login_at * 1000, session.deadline)
        _ended_by(services, accounts.standing_of(user_id), user_id, ref, session.login_at)
    else:
        _adopt(services, user_id, ref)


def adopt_all(services: Services) -> Iterator[str]:
    """Walk Redis, and yield for each session: "adopted", "ended" or "ours"."""
    for session in services.sessions.in_layout_1():
        if session.deadline:
            yield "ours"
        else:
            yield "adopted" if _adopt(services, session.user_id, session.ref) else "ended"


def prefix_hints(services: Services, most_batches: int | None = None) -> Iterator[str]:
    """Point out what look like a Java backend's sessions, where we do not look for them."""
    ours = services.settings.token_prefix
    for prefix, count in other_prefixes(services.store, ours, most_batches):
        yield (
            f"Keys that look like sessions are under {prefix} ({count} seen), but TOKEN_PREFIX is "
            f"{ours}. If they are your Java backend's, set HMDP_TOKEN_PREFIX={prefix} and give "
            f"any Redis ACL the patterns {keys.acl_patterns(prefix)}"
        )


def _ended_by(
    services: Services, standing: Standing | None, user_id: int, ref: str, login_at: float
) -> bool:
    if standing and (standing.banned or standing.deleted or (standing.swept_at or 0) >= login_at):
        reason = "banned" if standing.banned else standing.sweep_reason
        services.sessions.end(user_id, ref, reason or "")
        return True
    return False
