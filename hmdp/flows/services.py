"""The long-lived objects that flows work with, built once per application."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from flask import Flask, current_app

from hmdp.common.metrics import Metrics
from hmdp.common.passwords import Passwords
from hmdp.db.audit import AuditTrail
from hmdp.db.engine import Database
from hmdp.settings import Settings
from hmdp.sms import Sender
from hmdp.sms.outbox import Outbox
from hmdp.sms.providers import Providers
from hmdp.store.codes import Codes
from hmdp.store.key_audits import KeyAudits
from hmdp.store.limits import Limits
from hmdp.store.profile_cache import ProfileCache
from hmdp.store.sessions import Sessions
from hmdp.store.stats import Stats
from hmdp.store.transport.connection import Store
from hmdp.store.transport.redis_url import topology_for
from hmdp.translations.custom import load_texts

log = logging.getLogger(__name__)


class Services:
    def __init__(
        self, app: Flask, settings: Settings, *, sms_sender: Sender | None, owns_app: bool
    ) -> None:
        self.app = app
        # True under create_app: our headers, error answers and CORS then cover every route.
        self.owns_app = owns_app
        self.settings = settings
        self.texts = load_texts(settings.texts_path)
        self.metrics = Metrics()

        self.store = Store(topology_for(settings), self.metrics)
        self.codes = Codes(self.store, settings)
        self.sessions = Sessions(self.store, settings)
        self.limits = Limits(self.store, settings, self.metrics)
        self.stats = Stats(self.store, settings)
        self.profiles = ProfileCache(self.store, settings)
        self.key_audits = KeyAudits(self.store, settings)

        self.providers = Providers(settings, self.metrics, sms_sender)
        self.outbox = Outbox(settings)

        self.db = Database(settings.database_url, Path(settings.instance_path))
        self.audit = AuditTrail(self.db, settings.audit_retention)

        # `serve` always sets THREADS. `flask run` has a thread for every request.
        self.passwords = Passwords(settings.threads if "THREADS" in settings.given else 64)
        self.doctor_notes: list[Callable[[], Iterable[str]]] = []  # add-ons register theirs here
        self._warned: set[str] = set()

    def warn_once(self, warning: str) -> None:
        """For what requests show of the set-up, so that they cannot flood the log."""
        if warning not in self._warned:
            self._warned.add(warning)
            log.warning(warning)


def current_services() -> Services:
    services: Services = current_app.extensions["hmdp"]
    return services
