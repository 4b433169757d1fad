"""The long-lived objects of one application."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore
from typing import Any, NamedTuple, TypeVar

from flask import Flask, current_app

from hmdp.core.background import Repeater
from hmdp.core.concurrency import ConcurrencyLimit
from hmdp.core.db.engine import Database
from hmdp.core.errors import Unavailable
from hmdp.core.metrics import Metrics
from hmdp.core.redis.connection import Store
from hmdp.core.redis.url import topology_for
from hmdp.core.settings import Settings
from hmdp.core.texts.custom import load_texts

log = logging.getLogger(__name__)
Service = TypeVar("Service")
_MOST_DATABASE_CHECKS = 32  # half of the threads that `serve` has for checks


class Chore(NamedTuple):
    """What each worker repeats in the background. An action that returns True has more to do."""

    name: str
    action: Callable[["Services"], bool | None]
    every: float
    is_urgent: bool = False  # the first request waits up to a second for its first run


class Services:
    """What the core offers is an attribute. A feature's object is found by its class.

    For example, the feature calls `services.add(Sessions(…))`, and its users `services[Sessions]`.
    """

    def __init__(
        self, app: Flask, settings: Settings, *, secret_key: str | bytes, owns_app: bool
    ) -> None:
        self.app = app
        # True under create_app: our headers, error answers and CORS then cover every route.
        self.owns_app = owns_app
        self.settings = settings
        self.secret_key = secret_key
        self.texts = load_texts(settings.texts_path, settings.support_contact)
        self.metrics = Metrics()
        # `flask run` has a thread for every request, and `serve` sets the size itself.
        self.slow_work = ConcurrencyLimit(
            settings.threads - 1 if "THREADS" in settings.given else 63
        )
        self.store = Store(topology_for(settings), self.metrics)
        self.db = Database(settings.database_url, settings.instance_path)
        app.teardown_appcontext(lambda _: Database.session.remove())
        self.chores: list[Chore] = []
        self.repeaters: list[Repeater[Services]] = []
        self._by_class: dict[type, Any] = {}
        self._database_checks = BoundedSemaphore(_MOST_DATABASE_CHECKS)
        self._warned: set[str] = set()

    def add(self, *objects: object) -> None:
        self._by_class |= {type(each): each for each in objects}

    def __getitem__(self, kind: type[Service]) -> Service:
        found: Service = self._by_class[kind]
        return found

    def start_chores(self) -> None:
        started = [Repeater(each.name, self, each.action, each.every) for each in self.chores]
        for repeater in started:
            self.repeaters.append(repeater)
            repeater.start()
        deadline = time.monotonic() + 1  # a silent database must not stop checks
        for chore, repeater in zip(self.chores, started, strict=True):
            if chore.is_urgent:
                repeater.has_tried.wait(deadline - time.monotonic())

    @contextmanager
    def database_check(self) -> Iterator[None]:
        """Around the rare check that needs the database, so that it cannot hold up the others."""
        if not self._database_checks.acquire(blocking=False):
            raise Unavailable("busy", retry_after=1)
        try:
            yield
        finally:
            self._database_checks.release()

    def close(self) -> None:
        for repeater in self.repeaters:
            repeater.stop()
        self.db.close()

    def warn_once(self, warning: str) -> None:
        """For what requests show of the set-up, so that they cannot flood the log."""
        if warning not in self._warned:
            self._warned.add(warning)
            log.warning(warning)


def current_services() -> Services:
    services: Services = current_app.extensions["hmdp"]
    return services
