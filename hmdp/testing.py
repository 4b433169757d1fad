"""For the tests of an application that is built on hmdp."""

import atexit
import secrets
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask.testing import FlaskClient

from hmdp import users
from hmdp.accounts.roles import ADMIN
from hmdp.admin.roles import grant, revoke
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
    client: FlaskClient,
    phone: str = "13800138000",
    admin: bool = False,
    *,
    roles: Iterable[str] | None = None,
) -> users.UserRecord:
    """Register the phone if it is new, and give the client its session cookie.

    `admin` sets that role, and `roles` replaces the others, if it is given.
    """
    if isinstance(roles, str):
        raise TypeError("roles is a list")
    app = client.application
    with app.test_request_context() as context:
        services = current_services()
        if not services.settings.is_demo:
            raise RuntimeError(
                "This would write to the live database, as ENV is production. "
                "Give the application the settings from hmdp.testing.config()."
            )
        user = users.create(phone)
        wanted = {*(user.roles - {ADMIN} if roles is None else roles), *([ADMIN] if admin else [])}
        for role in sorted(user.roles - wanted):
            revoke(services, user.id, COMMAND_LINE, role=role, even_the_last_admin=True)
        for role in sorted(wanted - user.roles):
            grant(services, user.id, COMMAND_LINE, role=role)
        token = attempt.log_in(user.id, "test")
        client.set_cookie(COOKIE_NAME, token, domain=str(urlsplit(context.request.url).hostname))
        return users.get(user.id) or user
