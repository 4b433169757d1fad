"""Keep a frozen server from holding every request thread."""

from collections.abc import Callable
from threading import Lock, Thread
from time import monotonic

_FORGET_AFTER = 10


class Breaker:
    """After a timeout, refuses callers until a probe in the background gets an answer.

    For the first `grace` seconds they wait for the probe instead, so a false alarm refuses nobody.
    """

    def __init__(self, probe: Callable[[], object], grace: float) -> None:
        self._probe = probe
        self._grace = grace
        self._prober: Thread | None = None
        self._tripping = Lock()
        self._tripped_at = self._wanted_at = 0.0

    @property
    def is_tripped(self) -> bool:
        return self._prober is not None and self._prober.is_alive()

    def admits(self) -> bool:
        if self._prober is None:
            return True
        self._wanted_at = monotonic()
        self._prober.join(self._tripped_at + self._grace - self._wanted_at)
        return not self._prober.is_alive()

    def trip(self) -> None:
        with self._tripping:
            if not self.is_tripped:
                self._tripped_at = self._wanted_at = monotonic()
                prober = Thread(target=self._await_answer, name="probe", daemon=True)
                prober.start()
                self._prober = prober

    def _await_answer(self) -> None:
        while (started := monotonic()) < self._wanted_at + _FORGET_AFTER:
            try:
                self._probe()
                return
            except Exception:
                if monotonic() - started < self._grace:
                    return  # a server that refuses at once holds no thread
