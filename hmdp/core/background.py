"""Periodic tasks in each worker, and resetting objects after a fork."""

import logging
import os
import threading
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from threading import Event, Thread
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from hmdp.core.errors import Failure

log = logging.getLogger(__name__)
Owner = TypeVar("Owner")
_SHORT_PAUSE, _LONGEST_TURN = 0.05, 0.5
_is_muted = ContextVar("is_muted", default=False)
_resets: WeakKeyDictionary[Any, Callable[[Any], object]] = WeakKeyDictionary()
_process = os.getpid(), threading.Lock


class PeriodicTask:
    """Calls `action(services)` on a thread of its own in each worker, with `every` seconds between.

    An action that returns True has more to do, and is called again almost at once.
    """

    def __init__(
        self, name: str, action: Callable[[Any], bool | None], every: float, is_urgent: bool = False
    ) -> None:
        self.name, self.action, self.every = name, action, every
        self.is_urgent = is_urgent  # the first request waits up to a second for its first run
        self.thread: Thread | None = None
        self.has_run, self.stopped = Event(), Event()

    def start(self, services: object, *, after: "PeriodicTask | None" = None) -> None:
        """Start the thread. It runs until `stopped` is set, or `services` is garbage-collected."""
        self.has_run, self.stopped = Event(), Event()  # after a fork, those are the parent's
        # Without a callback, Python 3.15 keeps the reference alive while the collector closes
        # SQLite's connections, and a query then crashes the process.
        owner = weakref.ref(services, lambda _: None)
        self.thread = Thread(target=self._repeat, args=[owner, after], name=self.name, daemon=True)
        self.thread.start()

    def _repeat(self, owner: Callable[[], object], after: "PeriodicTask | None") -> None:
        mute_outage_logs()
        if after:
            after.has_run.wait(_LONGEST_TURN)
        is_failing = False
        while services := owner():
            try:
                has_more = self.action(services)
                if is_failing:
                    log.info("%s works again", self.name)
                is_failing = False
            except Exception as error:
                if not is_failing:
                    self._log_failure(error)
                has_more, is_failing = False, True
            del services  # or this thread would keep the application alive while it waits
            self.has_run.set()
            if self.stopped.wait(_SHORT_PAUSE if has_more else self.every):
                return

    def _log_failure(self, error: Exception) -> None:
        kind, is_a_bug = type(error.__cause__ or error), not isinstance(error, Failure)
        cause = f"{kind.__module__}.{kind.__name__}"
        log.warning("%s is held up (%s), and will retry", self.name, cause, exc_info=is_a_bug)


def mute_outage_logs() -> None:
    """Stop this thread from logging each failed call, because it retries and logs once itself."""
    _is_muted.set(True)


def unless_muted(record: logging.LogRecord) -> bool:
    """Filter out the log records of a thread that has called `mute_outage_logs`."""
    return not _is_muted.get()


def after_fork(owner: Owner, reset: Callable[[Owner], object]) -> None:
    """Call `reset(owner)` in each forked child, for as long as the owner lives.

    A server may fork after a request. The child has none of our threads, and shares our sockets.
    """
    _resets[owner] = reset


def reset_if_forked() -> None:
    """Make those calls if this is a new process, or gevent has patched it since the last time.

    uWSGI forks without telling Python, and gunicorn patches after its fork. So the first request
    calls this too. A reset must write `threading.Lock()`, as an imported name stays unpatched.
    """
    global _process
    if _process != (now := (os.getpid(), threading.Lock)):
        _process = now
        for owner, reset in list(_resets.items()):
            reset(owner)


if hasattr(os, "register_at_fork"):  # not on Windows
    os.register_at_fork(after_in_child=reset_if_forked)
