"""Adding hmdp to a Flask application."""

from pathlib import Path

from flask import Flask

from hmdp import abuse, accounts, admin, cli, login, me, ops, sessions, sms, web
from hmdp.admin.access import guard_marked_views
from hmdp.core import addons, settings, wsgi_servers
from hmdp.core.db import schema
from hmdp.core.services import Services
from hmdp.core.settings import Settings, sources
from hmdp.login import hooks
from hmdp.login.web import verify
from hmdp.ops import startup
from hmdp.sms import Sender
from hmdp.web.edge import Edge


class Hmdp:
    """The extension. From then on, every route of the application needs a login by default."""

    def __init__(self, app: Flask | None = None, *, sms_sender: Sender | None = None) -> None:
        self._sms_sender = sms_sender
        if app is not None:
            self.init_app(app)

    def init_app(self, app: Flask) -> None:
        """Add hmdp, with HMDP_<NAME> from .env, the environment and `app.config`, in that order."""
        if "hmdp" in app.extensions:
            raise RuntimeError("This application has hmdp already. Use create_app or Hmdp, once.")
        startup.set_up_logging()
        values = sources.for_extension(app.config)
        values["INSTANCE_PATH"] = values.get("INSTANCE_PATH") or app.instance_path
        install(app, settings.parse(values), sms_sender=self._sms_sender, owns_app=False)


def install(app: Flask, checked: Settings, *, sms_sender: Sender | None, owns_app: bool) -> None:
    startup.check_env(checked, testing=app.testing)
    wsgi_servers.require_threads()
    app.secret_key = (
        app.secret_key or checked.secret_key or startup.kept_secret_key(Path(checked.instance_path))
    )
    secret_key = checked.secret_key or app.secret_key
    services = Services(app, checked, secret_key=secret_key, owns_app=owns_app)
    app.extensions["hmdp"] = services
    accounts.register(services)
    sessions.register(services)
    sms.register(services, sms_sender)
    # Each may use those before it.
    for feature in (abuse, web, login, me, ops, admin, *addons.modules("register")):
        feature.register(services)
    # So that the application's own SQLAlchemy() finds tb_user, unless it has chosen a database.
    its_own = app.config.setdefault("SQLALCHEMY_DATABASE_URI", services.db.url_for_others)
    if its_own != services.db.url_for_others and not checked.database_url:
        services.warn_once(
            "hmdp keeps its users in a SQLite file of its own, apart from the application's "
            "tables. For foreign keys to User.id, set HMDP_DATABASE_URL to the same database."
        )
    schema.prepare(services.db, checked)
    startup.announce(services)
    services.db.close()  # this may be a server's parent process, which needs no connection

    app.before_request(hooks.load_user)  # every path: find the user, renew the TTL
    app.before_request(hooks.require_login)  # then refuse whatever is not marked public
    before_first_request = guard_marked_views, startup.warn_of_live_tests
    web.wrap(services, Edge(services, verify.answer, before_first_request))
    cli.register_commands(app)
