"""Adding hmdp to a Flask application."""

from pathlib import Path

from flask import Flask

from hmdp import addons, cli
from hmdp import routes as web
from hmdp.abuse.blocks import BlockCopy, BlockList, follow_blocks
from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.abuse.known_store import KnownDevices
from hmdp.abuse.limits import Limits
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.failed_attempts import FailedAttempts
from hmdp.accounts.passwords import Passwords
from hmdp.accounts.profile_cache import ProfileCache
from hmdp.admin.access import AdminGuards
from hmdp.admin.service_keys import SERVICE_KEYS, KeyKinds
from hmdp.background import save_activity, tidy
from hmdp.core import settings
from hmdp.core.db import schema
from hmdp.core.services import Chore, Services
from hmdp.core.settings import Settings, sources
from hmdp.login import hooks
from hmdp.login.codes.rules import SendGuards
from hmdp.login.codes.store import Codes
from hmdp.login.rules.proofs import Factors
from hmdp.login.rules.session import LoginGuards
from hmdp.me.credential_change import Resetters
from hmdp.me.delete_account import Erasers
from hmdp.me.export import Exporters
from hmdp.ops import startup
from hmdp.ops.doctor import DatabaseNotes
from hmdp.ops.doctor_redis import RedisNotes
from hmdp.ops.key_audit.audit import KeyAudits
from hmdp.sessions.revocation.log import EndingLog
from hmdp.sessions.revocation.replay import CommandSweeps, Marks, Replay
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import AdoptionGuards, Sessions
from hmdp.sms import Sender
from hmdp.sms.outbox import Outbox
from hmdp.sms.providers import Providers
from hmdp.sms.store import Deliveries
from hmdp.web.redirects import WaysOut
from hmdp.web.templating import DemoLinks, PageParts


class Hmdp:
    """The extension. From then on, every route of the application needs a login by default."""

    def __init__(self, app: Flask | None = None, *, sms_sender: Sender | None = None) -> None:
        self._sms_sender = sms_sender
        if app is not None:
            self.init_app(app)

    def init_app(self, app: Flask) -> None:
        """Reads HMDP_<NAME> from .env, the environment and `app.config`. The last one wins."""
        if "hmdp" in app.extensions:
            raise RuntimeError("This application has hmdp already. Use create_app or Hmdp, once.")
        startup.set_up_logging()
        values = sources.for_extension(app.config)
        values["INSTANCE_PATH"] = values.get("INSTANCE_PATH") or app.instance_path
        install(app, settings.parse(values), sms_sender=self._sms_sender, owns_app=False)


def install(app: Flask, checked: Settings, *, sms_sender: Sender | None, owns_app: bool) -> None:
    startup.check_env(checked, testing=app.testing)
    app.secret_key = (
        app.secret_key or checked.secret_key or startup.kept_secret_key(Path(checked.instance_path))
    )
    secret_key = checked.secret_key or app.secret_key
    services = Services(app, checked, secret_key=secret_key, owns_app=owns_app)
    _add_features(services, sms_sender)
    app.extensions["hmdp"] = services
    addons.register(services)
    # So that the application's own SQLAlchemy() finds tb_user, unless it has chosen a database.
    its_own = app.config.setdefault("SQLALCHEMY_DATABASE_URI", services.db.url_for_others)
    if its_own != services.db.url_for_others and not checked.database_url:
        services.warn_once(
            "hmdp keeps its users in a SQLite file of its own, apart from the application's "
            "tables. For foreign keys to User.id, set HMDP_DATABASE_URL to the same database."
        )
    schema.prepare(services.db, checked)
    startup.announce(services)

    app.before_request(hooks.load_user)  # every path: find the user, renew the TTL
    app.before_request(hooks.require_login)  # then refuse whatever is not marked public
    web.register(app, services)
    cli.register_commands(app)


def _add_features(services: Services, sms_sender: Sender | None) -> None:
    store, db, settings = services.store, services.db, services.settings
    in_redis = Codes, Deliveries, KnownDevices, Sessions, Marks, Stats, ProfileCache, KeyAudits
    services.add(*(kind(store, settings) for kind in in_redis), BlockCopy(store, settings))
    services.add(Limits(store, settings, services.metrics), BlockList(), FixedCodes(settings))
    services.add(
        Providers(settings, services.metrics, sms_sender), Outbox(settings, services.slow_work)
    )
    services.add(AuditTrail(db, settings.audit_retention), EndingLog(db, services.slow_work))
    services.add(ActivityLog(db, settings), FailedAttempts(db), Passwords(services.slow_work))
    services.add(SendGuards(), LoginGuards(), AdminGuards(), AdoptionGuards(), Factors())
    services.add(KeyKinds([SERVICE_KEYS]), Erasers(), Resetters(), Exporters(), PageParts())
    services.add(WaysOut(), DemoLinks(), RedisNotes(), DatabaseNotes())
    replay = Replay() if settings.redis_url else CommandSweeps()
    services.chores += [
        Chore("Tidying the database", tidy, 5),
        Chore("Saving the users' activity", save_activity, 1),
        Chore("Reading the blocks", follow_blocks, 1, is_urgent=True),
        Chore("The replay of endings", replay, 0.4, is_urgent=True),
    ]
