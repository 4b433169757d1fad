"""The long-lived objects that flows work with, built once per application."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import BoundedSemaphore

from flask import Flask, current_app

from hmdp.abuse.block_copy import BlockCopy
from hmdp.abuse.block_list import BlockList
from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.abuse.known_store import KnownDevices
from hmdp.abuse.limits import Limits
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.failed_attempts import FailedAttempts
from hmdp.accounts.passwords import Passwords
from hmdp.accounts.profile_cache import ProfileCache
from hmdp.core.addon_points import AddonPoints
from hmdp.core.background import Repeater
from hmdp.core.concurrency import Allowance
from hmdp.core.db.engine import Database
from hmdp.core.errors import Unavailable
from hmdp.core.metrics import Metrics
from hmdp.core.redis.connection import Store
from hmdp.core.redis.url import topology_for
from hmdp.core.settings import Settings
from hmdp.core.texts.custom import load_texts
from hmdp.login.codes.store import Codes
from hmdp.ops.key_audit.store import KeyAudits
from hmdp.sessions.revocation.log import EndingLog
from hmdp.sessions.revocation.marks import Marks
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions
from hmdp.sms import Sender
from hmdp.sms.outbox import Outbox
from hmdp.sms.providers import Providers
from hmdp.sms.store import Deliveries

log = logging.getLogger(__name__)
_MOST_DATABASE_CHECKS = 32  # half of the threads that `serve` has for checks


class Services:
    def __init__(
        self,
        app: Flask,
        settings: Settings,
        *,
        secret_key: str | bytes,
        sms_sender: Sender | None,
        owns_app: bool,
    ) -> None:
        self.app = app
        # True under create_app: our headers, error answers and CORS then cover every route.
        self.owns_app = owns_app
        self.settings = settings
        self.secret_key = secret_key
        self.texts = load_texts(settings.texts_path, settings.support_contact)
        self.metrics = Metrics()
        # `flask run` has a thread for every request, and `serve` sets the size itself.
        self.slow_work = Allowance(settings.threads - 1 if "THREADS" in settings.given else 63)

        self.store = Store(topology_for(settings), self.metrics)
        self.codes = Codes(self.store, settings)
        self.deliveries = Deliveries(self.store, settings)
        self.known_devices = KnownDevices(self.store, settings)
        self.sessions = Sessions(self.store, settings)
        self.marks = Marks(self.store, settings)
        self.limits = Limits(self.store, settings, self.metrics)
        self.stats = Stats(self.store, settings)
        self.profiles = ProfileCache(self.store, settings)
        self.key_audits = KeyAudits(self.store, settings)
        self.block_copy = BlockCopy(self.store, settings)

        self.providers = Providers(settings, self.metrics, sms_sender)
        self.outbox = Outbox(settings, self.slow_work)
        self.blocks = BlockList()
        self.test_phones = FixedCodes(settings)

        self.db = Database(settings.database_url, Path(settings.instance_path))
        self.audit = AuditTrail(self.db, settings.audit_retention)
        self.endings = EndingLog(self.db, self.slow_work)
        self.activity = ActivityLog(self.db, settings)
        self.failed_attempts = FailedAttempts(self.db)

        self.passwords = Passwords(self.slow_work)
        self.addons = AddonPoints()
        self.repeaters: list[Repeater[Services]] = []
        self._database_checks = BoundedSemaphore(_MOST_DATABASE_CHECKS)
        self._warned: set[str] = set()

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
