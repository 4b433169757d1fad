"""The application factory."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Flask
from flask.sessions import SessionInterface
from flask_cors import CORS

from hmdp import addons, cli, settings, web
from hmdp.common.folders import TEMPLATES
from hmdp.db import schema
from hmdp.flows.services import Services
from hmdp.ops import startup
from hmdp.settings import sources
from hmdp.sms import Sender
from hmdp.web import envelope, hooks
from hmdp.web.edge import Edge


def create_app(
    config: Mapping[str, Any] | None = None, *, sms_sender: Sender | None = None
) -> Flask:
    """`config` wins over the environment, .env and config.py. `sms_sender` replaces providers."""
    startup.set_up_logging()
    values = sources.gather(config or {})
    checked = settings.parse(values)
    command = startup.flask_command()
    if command is None and not values.get("TESTING"):
        checked.require_env()

    instance_path = str(Path(checked.instance_path).resolve())
    app = Flask("hmdp", instance_path=instance_path, template_folder=TEMPLATES)
    app.config.update(values)
    app.secret_key = checked.secret_key or startup.kept_secret_key(Path(instance_path))
    app.session_interface = _NoCookieSession()
    # Flask would ask of each hook and view, on every request, whether it is async.
    app.ensure_sync = lru_cache(1024)(app.ensure_sync)  # type: ignore[method-assign]
    app.url_map.merge_slashes = False  # its redirect names a Host that a proxy may have rewritten

    services = app.extensions["hmdp"] = Services(app, checked, sms_sender)
    addons.register(services)
    schema.prepare(services.db, checked)
    if command in (None, "run"):
        startup.announce(services)

    app.before_request(hooks.load_user)  # every path: find the user, renew the TTL
    app.before_request(hooks.require_login)  # then refuse whatever is not marked public
    web.register_routes(app)
    envelope.register_error_handlers(app)
    if checked.cors_origins:
        exactly = [re.compile(rf"{re.escape(origin)}\Z") for origin in checked.cors_origins]
        readable = ["Retry-After", "WWW-Authenticate", "X-Error-Field"]
        CORS(app, origins=exactly, expose_headers=readable, max_age=600)
    app.wsgi_app = Edge(app.wsgi_app, services)  # type: ignore[method-assign]
    cli.register_commands(app)
    return app


class _NoCookieSession(SessionInterface):
    """Sessions live in Redis, so `flask.session` is switched off."""

    def open_session(self, *_: object) -> None:
        return None
