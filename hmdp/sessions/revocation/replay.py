"""Apply each revocation that a Redis master lacks. See "Revocation" in docs/internals.md."""

import logging
from collections import defaultdict
from collections.abc import Iterator

from hmdp.accounts.profile_cache import ProfileCache
from hmdp.core.errors import EndReason, Unavailable
from hmdp.core.redis import Key, Repository, Script, command
from hmdp.core.services import Services
from hmdp.core.settings import HOUR
from hmdp.sessions.refresh import refresh_sessions
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.revocation.log import RevocationLog
from hmdp.sessions.revocation.progress import PAGE_SIZE, Progress
from hmdp.sessions.revocation.queries import Revocation
from hmdp.sessions.revocation.revoke import RevokeAllListeners, record_offline
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import SessionToEnd, public_id

log = logging.getLogger(__name__)
_MOVE = Script.load(__file__, "move_checkpoint")
CHECKPOINT = Key(
    "login:applied:<master>",
    "string",
    lambda s: s.session_lifetime + HOUR,
    "endings_applied",
    site_wide=True,
)


class Checkpoints(Repository):
    """A key on each Redis master that says which revocations have been applied to its data.

    A failover or a restore rolls the checkpoint back with the data, so it shows what was lost.
    """

    def read(self, installation_id: str) -> dict[str, list[str]]:
        """Return the checkpoints' names, grouped by value. Skip a master that is down."""
        names = [CHECKPOINT(f"{installation_id}:{{{tag}}}") for tag in self._store.hash_tags()]
        values = self._store.each([command("GET", name) for name in names], repeatable=True)
        found = defaultdict(list)
        for name, value in zip(names, values, strict=True):
            if not isinstance(value, Unavailable):
                found[value or ""].append(name)
        return found

    def move(self, names: list[str], old: str, new: str) -> bool:
        """Set each checkpoint to `new`. Return False if one no longer had the value `old`."""
        ttl = CHECKPOINT.ttl(self._settings)
        return all(self._store.batch([_MOVE.call([name], old, new, ttl) for name in names]))


class Replay:
    def __init__(self) -> None:
        self._to_repeat: list[Revocation] = []

    def __call__(self, services: Services) -> None:
        services[RevocationLog].save_soon()
        # Read the checkpoints first, or another worker could move them past `highest_id`.
        by_value = services[Checkpoints].read(services.installation_id)
        highest_id = services.poll.latest(revocations.HIGHEST_ID, max_age=0)
        services[RevocationLog].learn_of_others(highest_id)
        self._repeat(services)
        caught_up = [self._catch_up(services, *each, highest_id) for each in by_value.items()]
        if all(caught_up):
            services[RevocationLog].replay_is_far_behind = False

    def _catch_up(self, services: Services, value: str, names: list[str], highest_id: int) -> bool:
        """Apply what those checkpoints lack. Return False if another worker is moving them."""
        progress = Progress.from_text(value)
        if progress.is_ahead_of(highest_id):
            progress = Progress()
        for page in progress.pages(services.db, highest_id):
            left = progress.left_in(page)
            services[RevocationLog].replay_is_far_behind |= len(left) == PAGE_SIZE
            done = _apply_where_possible(services, left)
            progress = progress.advance(page, done)
            if progress.text != value:
                # A failover between applying the rows and moving the checkpoint could keep the move
                # but lose the deletions. So the rows are applied once more after it.
                self._to_repeat += done
                has_moved = services[Checkpoints].move(names, value, progress.text)
                self._repeat(services)
                if not has_moved:
                    return False
                value = progress.text
        return True

    def _repeat(self, services: Services) -> None:
        done = set(_apply_where_possible(services, self._to_repeat))
        self._to_repeat = [revocation for revocation in self._to_repeat if revocation not in done]


class EmbeddedReplay:
    """Applies to the embedded store the revoke-alls and refreshes that other processes record."""

    def __init__(self) -> None:
        self._last_id: int | None = None

    def __call__(self, services: Services) -> None:
        highest_id = services.poll.latest(revocations.HIGHEST_ID, max_age=0)
        if self._last_id is None:  # the store has begun empty
            self._last_id = highest_id
        elif highest_id > self._last_id:
            rows = revocations.after(services.db, self._last_id, PAGE_SIZE)
            _apply_where_possible(services, [row for row in rows if not row.session_id])
            self._last_id = rows[-1].id if rows else highest_id


def _apply_where_possible(services: Services, rows: list[Revocation]) -> list[Revocation]:
    """Apply the rows, and return those that worked. A failed master delays only its own users."""
    by_user = defaultdict(list)
    for revocation in rows:
        by_user[revocation.user_id].append(revocation)
    try:
        _apply(services, by_user)
        return rows
    except Unavailable:
        if len(by_user) == 1:
            return []
        return [done for own in by_user.values() for done in _apply_where_possible(services, own)]


def _apply(services: Services, by_user: dict[int, list[Revocation]]) -> None:
    targets = list(_covered(services, by_user))
    if ended := services[Sessions].end_each(targets):
        log.info("Sessions that the replay of revocations found alive, and ended: %d", ended)
        record_offline(services, {target.user_id for target in targets})
    cutoffs = [(e.user_id, e.cutoff) for own in by_user.values() for e in own if e.cutoff]
    services[RevokeAllListeners].tell(cutoffs)
    for user_id, own in by_user.items():
        # An earlier release recorded a deletion as a revoke-all with no reason.
        if any(e.cutoff and e.reason in (EndReason.DELETED, EndReason.NONE) for e in own):
            services[ProfileCache].forget(user_id)
    if stale := {each.user_id for own in by_user.values() for each in own if each.is_refresh}:
        refresh_sessions(services, *stale)


def _covered(services: Services, by_user: dict[int, list[Revocation]]) -> Iterator[SessionToEnd]:
    bulk = {user_id: [e for e in own if e.cutoff] for user_id, own in by_user.items()}
    singles = {e.session_id: e for own in by_user.values() for e in own if e.session_id}
    candidates = []
    for user_id, keys in zip(by_user, services[Sessions].index.keys_of_each(by_user), strict=True):
        for key in keys:
            if single := singles.get(public_id(key)):
                yield SessionToEnd(user_id, key, single.reason)
            elif bulk[user_id]:
                candidates.append(key)
    for session in filter(None, services[Sessions].read(candidates)):
        # The same id in another database is another user, as when tests share a Redis.
        if session.installation_id in ("", services.installation_id):
            for revocation in bulk.get(session.user_id, ()):
                if revocation.covers(session.id, session.revoke_all_seen):
                    yield SessionToEnd(session.user_id, session.key, revocation.reason)
                    break
