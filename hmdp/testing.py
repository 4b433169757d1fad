"""For the tests of an application that is built on hmdp."""

import atexit
import secrets
import shutil
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask.testing import FlaskClient

from hmdp import users
from hmdp.admin.moderation import set_admin
from hmdp.core import addons
from hmdp.core.services import current_services
from hmdp.core.settings import PREFIX, Setting, parsers
from hmdp.core.visitor import COMMAND_LINE
from hmdp.login.web import attempt
from hmdp.protocol.tokens import COOKIE_NAME

__all__ = ["config", "log_in"]


def config() -> dict[str, Any]:
    """Return settings that keep a test away from every real server, whatever .env says.

    Each call gives a new, empty database, which is deleted when Python exits.
    """
    folder = Path(tempfile.mkdtemp(prefix="hmdp-test-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    values = {
        "ENV": "demo",
        "SECRET_KEY": secrets.token_hex(32),
        "INSTANCE_PATH": str(folder),
        "DATABASE_URL": f"sqlite:///{folder / 'hmdp.db'}",
        "REDIS_URL": "",
        "SMS_PROVIDERS": "console",
        "PUBLIC_URL": "",
        "COOKIE_DOMAIN": "",
        "TRUSTED_PROXIES": 0,
        "CODE_COOLDOWN": 0,
        "SMS_ORIGIN_BOUND": False,
        **{each.name: each.default for each in addons.declared(Setting) if each.turns_on},
        **{name: "" for name in parsers() if name.startswith("LIMIT_")},
    }
    return {PREFIX + name: value for name, value in values.items()}


def log_in(
    client: FlaskClient, phone: str = "13800138000", admin: bool = False
) -> users.UserRecord:
    """Register the phone if it is new, set its role, and give the client its session cookie."""
    app = client.application
    with app.test_request_context() as context:
        services = current_services()
        if not services.settings.is_demo:
            raise RuntimeError(
                "This would write to the live database, as ENV is production. "
                "Give the application the settings from hmdp.testing.config()."
            )
        user = users.create(phone)
        if user.is_admin != admin:
            set_admin(services, user.id, COMMAND_LINE, is_admin=admin)
        token = attempt.log_in(user.id, "test")
        client.set_cookie(COOKIE_NAME, token, domain=str(urlsplit(context.request.url).hostname))
        return users.get(user.id) or user
