"""The long-lived objects of one application."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from threading import BoundedSemaphore
from typing import Any, TypeVar

from flask import Flask, current_app
from redis import Redis

from hmdp.core.background import PeriodicTask
from hmdp.core.concurrency import ConcurrencyLimit
from hmdp.core.db import Database
from hmdp.core.db.models import read_installation
from hmdp.core.db.poll import Poll
from hmdp.core.errors import Unavailable
from hmdp.core.metrics import Metrics
from hmdp.core.redis import Store
from hmdp.core.redis.url import topology_for
from hmdp.core.settings import Settings
from hmdp.core.texts.custom import load_texts

log = logging.getLogger(__name__)
Service = TypeVar("Service")
_MOST_DATABASE_CHECKS = 32  # half of the threads that `serve` has for checks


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
        # Slow work leaves one thread free. `flask run` has no limit, and `serve` sets the size.
        slow_slots = settings.threads - 1 if "THREADS" in settings.given else 63
        self.slow_work = ConcurrencyLimit(slow_slots)
        self.store = Store(topology_for(settings), self.metrics)
        self.db = Database(settings.database_url, settings.instance_path)
        app.teardown_appcontext(lambda _: Database.session.remove())
        self.poll = Poll(self.db)
        self.tasks = [
            PeriodicTask("Closing spare connections", lambda s: s.db.close_spare_connections(), 1)
        ]
        self._by_class: dict[type, Any] = {}
        self._database_checks = BoundedSemaphore(_MOST_DATABASE_CHECKS)
        self._warned: set[str] = set()

    def add(self, *objects: object) -> None:
        self._by_class |= {type(each): each for each in objects}

    def __getitem__(self, kind: type[Service]) -> Service:
        found: Service = self._by_class[kind]
        return found

    @cached_property
    def installation_id(self) -> str:
        """The database's random id, which tells its keys from another database's in one Redis."""
        return str(read_installation(self.db).name)

    def start_tasks(self) -> None:
        # Their first runs take turns, or a starting worker would open a connection for each.
        in_turn = sorted(self.tasks, key=lambda task: not task.is_urgent)
        for previous, task in zip([None, *in_turn], in_turn, strict=False):
            task.start(self, after=previous)
        deadline = time.monotonic() + 1  # a frozen database must not hold up session checks
        for task in self.tasks:
            if task.is_urgent:
                task.has_run.wait(deadline - time.monotonic())

    @contextmanager
    def database_check(self) -> Iterator[None]:
        """Limit the session checks that need the database, so that they cannot block the others."""
        if not self._database_checks.acquire(blocking=False):
            raise Unavailable("busy", retry_after=1)
        try:
            yield
        finally:
            self._database_checks.release()

    def close(self) -> None:
        for task in self.tasks:
            task.stopped.set()
        self.db.close()

    def warn_once(self, warning: str) -> None:
        """Log a warning the first time only, so that requests cannot flood the log."""
        if warning not in self._warned:
            self._warned.add(warning)
            log.warning(warning)


def current_services() -> Services:
    services: Services = current_app.extensions["hmdp"]
    return services


def get_redis() -> Redis:
    """Return a redis-py client for the application's own keys, on the Redis that hmdp uses.

    It decodes replies, and needs an application context. It has redis-py's timeouts and errors,
    and not ours. With a Cluster it is a `RedisCluster`.
    """
    client: Redis = current_services().store.application_client()
    return client
