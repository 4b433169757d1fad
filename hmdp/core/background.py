"""Work that each worker repeats in the background, and starting it again after a fork."""

import logging
import os
import weakref
from collections.abc import Callable
from threading import Event, Thread, local
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from hmdp.core.errors import Failure

log = logging.getLogger(__name__)
Owner = TypeVar("Owner")
_SHORT_PAUSE = 0.05
_this_thread = local()
_resets: WeakKeyDictionary[Any, Callable[[Any], object]] = WeakKeyDictionary()


class Repeater(Thread, Generic[Owner]):
    """Calls `action(owner)` until it is stopped, or the owner is garbage.

    An action that returns True has more to do, and is called again almost at once.
    """

    def __init__(
        self, name: str, owner: Owner, action: Callable[[Owner], bool | None], interval: float
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.has_tried = Event()
        self._owner = weakref.ref(owner)
        self._action = action
        self._interval = interval
        self._stopped = Event()
        self._is_failing = False

    def stop(self) -> None:
        self._stopped.set()

    def run(self) -> None:
        mute_outage_logs()
        while self._owner() is not None:
            has_more = self._try()
            self.has_tried.set()
            if self._stopped.wait(_SHORT_PAUSE if has_more else self._interval):
                return

    def _try(self) -> bool | None:
        try:
            owner = self._owner()
            has_more = self._action(owner) if owner else None
        except Exception as error:
            if not self._is_failing:
                kind = type(error.__cause__ or error)
                cause = f"{kind.__module__}.{kind.__name__}"
                is_a_bug = not isinstance(error, Failure)
                log.warning(
                    "%s is held up (%s), and will retry", self.name, cause, exc_info=is_a_bug
                )
            self._is_failing = True
            return None
        if self._is_failing:
            log.info("%s works again", self.name)
        self._is_failing = False
        return has_more


def mute_outage_logs() -> None:
    """For a thread that keeps retrying, and would otherwise log a failure at every try."""
    _this_thread.is_muted = True


def unless_muted(record: logging.LogRecord) -> bool:
    """The log filter that `mute_outage_logs` relies on."""
    return not getattr(_this_thread, "is_repeating", False)


def after_fork(owner: Owner, reset: Callable[[Owner], object]) -> None:
    """Call `reset(owner)` in each forked child, for as long as the owner lives.

    A server may fork after a request. The child has none of our threads, and shares our sockets.
    """
    _resets[owner] = reset


def _reset_all() -> None:
    for owner, reset in list(_resets.items()):
        reset(owner)


if hasattr(os, "register_at_fork"):  # not on Windows
    os.register_at_fork(after_in_child=_reset_all)
