"""The application factory: a new Flask application, with hmdp in charge of all of it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flask import Flask

from hmdp.core import settings
from hmdp.core.files import STATIC
from hmdp.core.settings import sources
from hmdp.extension import install
from hmdp.ops import startup
from hmdp.sms import Sender
from hmdp.web.flask_session import OpenedOnDemand


def create_app(
    config: Mapping[str, Any] | None = None, *, sms_sender: Sender | None = None
) -> Flask:
    """Make the application. `config` wins over other settings, and `sms_sender` sends the SMS."""
    startup.set_up_logging()
    values = sources.for_create_app(config or {})
    checked = settings.parse(values)
    # Flask's static route is public, so it gets the application's folder only when asked to.
    has_own_files = "/static/" in checked.public_paths
    app = Flask(
        "hmdp",
        instance_path=str(Path(checked.instance_path).resolve()),
        template_folder=Path("templates").resolve(),  # the application's own; ours come after
        static_folder=Path("static").resolve() if has_own_files else STATIC,
        static_url_path="/static" if has_own_files else f"{checked.url_prefix}/static",
    )
    app.config["SESSION_COOKIE_SECURE"] = checked.public_url.startswith("https:")
    app.config["SESSION_COOKIE_SAMESITE"] = "Lax"
    app.config.update(values, SECRET_KEY=checked.secret_key)
    app.session_interface = OpenedOnDemand()
    app.url_map.merge_slashes = False  # its redirect names a Host that a proxy may have rewritten
    install(app, checked, sms_sender=sms_sender, owns_app=True)
    return app
