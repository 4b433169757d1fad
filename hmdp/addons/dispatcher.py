"""Post waiting rows to other servers in the background, and retry those that fail."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Thread
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Select

from hmdp.addons.outbound import NoAnswer, Outbound
from hmdp.core.db import Record
from hmdp.core.errors import Failure, Unavailable
from hmdp.core.services import Services

log = logging.getLogger(__name__)
AT_ONCE = 8  # calls to one server
Result = TypeVar("Result")


class Rejection(NamedTuple):
    cause: str
    status: int | None = None
    retry_after: int = 0


class Dispatcher(ABC):
    """A periodic task that gives each server a thread, so that a slow one delays no other.

    `next_due` is a query for the poll, and `pauses` has the seconds before each retry.
    """

    def __init__(
        self, name: str, next_due: Select[Any], timeout: float, pauses: Sequence[int]
    ) -> None:
        self._name, self._next_due, self._pauses = name, next_due, pauses
        self._http = Outbound(timeout)
        self._busy: dict[str, Thread] = {}

    @abstractmethod
    def servers_with_work(self, services: Services) -> Iterable[str]: ...

    @abstractmethod
    def send_all(self, services: Services, server: str) -> None:
        """Send what is due. After a `Failure`, the task's next run calls this again."""

    def __call__(self, services: Services) -> None:
        next_due = services.poll.latest(self._next_due)
        if next_due is None or next_due > time.time():
            return
        self._busy = {server: each for server, each in self._busy.items() if each.is_alive()}
        for server in set(self.servers_with_work(services)) - self._busy.keys():
            thread = Thread(target=self._run, args=[services, server], name=self._name, daemon=True)
            self._busy[server] = thread
            thread.start()

    def _run(self, services: Services, server: str) -> None:
        with suppress(Failure):
            self.send_all(services, server)

    def post(self, url: str, body: str, headers: dict[str, str]) -> Rejection | None:
        """Return None if the server answers 2xx."""
        try:
            status, _, replied = self._http.request("POST", url, body=body, headers=headers)
        except NoAnswer as failure:
            return Rejection(str(failure))
        wait = replied.get("Retry-After", "")[:9]
        rejection = Rejection(f"HTTP {status}", status, int(wait) if wait.isdecimal() else 0)
        return None if 200 <= status < 300 else rejection

    def pause_after(self, attempts: int) -> int | None:
        """Return the seconds between that many attempts and the next, or None if none is left."""
        return self._pauses[attempts - 1] if attempts <= len(self._pauses) else None

    def log_failure(self, what: str, rejection: Rejection, attempts: int) -> None:
        sequel = "It will be tried again" if self.pause_after(attempts) else "That was the last try"
        log.warning("%s failed (%s). %s", what, rejection.cause, sequel)


def at_once(send: Callable[[Record], Result], rows: Sequence[Record]) -> list[Result]:
    with ThreadPoolExecutor(AT_ONCE) as threads:
        try:
            results = threads.map(send, rows)
        except RuntimeError:  # this process is exiting, so another will do the rest
            raise Unavailable from None
        return list(results)
