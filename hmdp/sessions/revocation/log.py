"""Save this process's revocations, and keep every process's latest ones in memory."""

import logging
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from cachetools import TTLCache

from hmdp.accounts import audit
from hmdp.core.background import after_fork, mute_outage_logs
from hmdp.core.concurrency import ConcurrencyLimit
from hmdp.core.db import Database
from hmdp.core.user_text import describe
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.revocation.progress import PAGE_SIZE, Follower
from hmdp.sessions.revocation.queries import Revocation
from hmdp.sessions.types import SessionUser

log = logging.getLogger(__name__)
_RECENT = 60  # seconds, which is twice the time between two checks of the index
_MOST_IN_MEMORY = 100_000
_MAX_WAIT = 1


class RevocationLog:
    def __init__(self, db: Database, slow_work: ConcurrencyLimit) -> None:
        self._db = db
        self._slow_work = slow_work
        self._unsaved: deque[Revocation | audit.NewEntry] = deque(maxlen=_MOST_IN_MEMORY)
        self._prepare_threads()
        after_fork(self, RevocationLog._prepare_threads)
        self._is_slow = self._is_failing = False
        # Keyed by the session's id, or for a revoke-all by the user's.
        self._recent: TTLCache[str | int, list[Revocation]] = TTLCache(_MOST_IN_MEMORY, _RECENT)
        self._follower = Follower(db, _RECENT)
        self.replay_is_far_behind = False  # if True, `refuse_if_revoked` asks the database

    def _prepare_threads(self) -> None:
        self._lock = threading.Lock()
        self._writer = ThreadPoolExecutor(1, "revocations", mute_outage_logs)
        self._next_save: Future[None] | None = None

    def record(self, ended: list[Revocation], entries: Sequence[audit.NewEntry] = ()) -> None:
        """Save the rows, waiting a second at most. During an outage they wait in memory."""
        self._remember(ended)
        self._unsaved.extend([*ended, *entries])
        saving = self.save_soon()
        with self._slow_work.optional_slot() as may_wait:
            if saving and may_wait and not self._is_slow:
                self._is_slow = not wait([saving], _MAX_WAIT).done

    def save_soon(self) -> Future[None] | None:
        with self._lock:
            if self._unsaved and self._next_save is None:
                with suppress(RuntimeError):  # this process is exiting
                    self._next_save = self._writer.submit(self._save)
            return self._next_save

    def _save(self) -> None:
        with self._lock:
            self._next_save = None
        while self._unsaved:
            batch = [self._unsaved.popleft() for _ in range(min(len(self._unsaved), PAGE_SIZE))]
            try:
                with self._db.transaction() as tx:
                    if ended := [row for row in batch if isinstance(row, Revocation)]:
                        revocations.add(tx, ended)
                    if entries := [row for row in batch if not isinstance(row, Revocation)]:
                        audit.save(tx, entries)
            except Exception as error:
                self._unsaved.extend(batch)
                if not self._is_failing:
                    cause = describe(error.__cause__ or error)
                    log.warning("Records of ended sessions wait for the database: %s", cause)
                self._is_failing = True
                return
        if self._is_failing:
            log.info("The records of ended sessions that were waiting are saved")
        self._is_slow = self._is_failing = False

    def learn_of_others(self, highest_id: int) -> None:
        """Remember the rows that any process has added since the last call."""
        for news in self._follower.news(highest_id):
            self._remember(news)

    def recent_one_for(self, user: SessionUser) -> Revocation | None:
        """Return a revocation of the last minute that covers this session."""
        with self._lock:
            if user.id not in self._recent:  # the usual case, in every check
                return None
            session_id = user.session_id
            known = [*self._recent.get(session_id, ()), *self._recent.get(user.id, ())]
        return next((each for each in known if each.covers(session_id, user.revoke_all_seen)), None)

    def _remember(self, news: Iterable[Revocation]) -> None:
        with self._lock:
            for new in news:
                # Always add the user's id, so that one look-up can rule a user out.
                self._recent[new.user_id] = self._recent.get(new.user_id, [])
                name = new.session_id or new.user_id
                known = sorted([*self._recent.get(name, ()), new], key=lambda e: e.cutoff or 0)
                # Among revoke-alls that kept the same session, only the latest matters.
                self._recent[name] = list({each.kept_id: each for each in known}.values())
