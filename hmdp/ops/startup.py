"""Logging, the secret key, and warnings at start-up."""

import logging
import re
import secrets
from contextlib import suppress
from pathlib import Path

import click
from flask.cli import ScriptInfo
from flask.logging import default_handler, has_level_handler

from hmdp.core.db import schema
from hmdp.core.errors import Unavailable
from hmdp.core.services import Services
from hmdp.core.settings import Settings, SettingsError
from hmdp.core.user_text import drop_query
from hmdp.ops import redis_health as health
from hmdp.sms.providers import Providers

log = logging.getLogger("hmdp")
_ROUTINE = re.compile(
    r'GET \S*(/auth/status|/learn/redis|static/hmdp/\w+\.js) HTTP\S*" (200|304|401) '
)


def flask_command() -> str | None:
    """Return the `flask` or `hmdp` command that is loading us, or None under a WSGI server."""
    context = click.get_current_context(silent=True)
    return context.command.name if context and context.find_object(ScriptInfo) else None


def check_env(settings: Settings, *, testing: bool) -> None:
    if not testing and flask_command() is None:
        settings.require_env()


def warn_of_live_tests(services: Services) -> None:
    if services.app.testing and not services.settings.is_demo:
        services.warn_once(
            "TESTING is on with ENV=production, so tests will use the live database, Redis and "
            "SMS provider. Give the application the settings from hmdp.testing.config()."
        )


def set_up_logging() -> None:
    if not log.level:
        log.setLevel(logging.INFO)
    if not has_level_handler(log):
        log.addHandler(default_handler)
    for name in ("werkzeug", "urllib3.connectionpool", "urllib3.connection"):
        logging.getLogger(name).addFilter(drop_query)
    logging.getLogger("werkzeug").addFilter(_is_worth_a_line)


def _is_worth_a_line(record: logging.LogRecord) -> bool:
    """Filter out the pages' polling, which would push the demo's codes off the terminal."""
    return not _ROUTINE.search(record.getMessage())


def kept_secret_key(instance: Path) -> str:
    try:
        instance.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(f"Cannot make the folder INSTANCE_PATH: {error}") from None
    file, key = instance / "secret_key", secrets.token_hex(32)
    with suppress(FileExistsError):
        file.touch(mode=0o600, exist_ok=False)
        file.write_text(key)
    return file.read_text() or key


def announce(services: Services) -> None:
    warn_of_live_tests(services)
    if flask_command() not in (None, "run"):
        return
    for gap in services[Providers].gaps():
        log.warning(gap)
    if not services.settings.redis_url:
        log.warning(
            "Using the embedded store (fakeredis): one worker only, and sessions end with the "
            "process. Set REDIS_URL to use a real Redis."
        )
    else:
        _warn_of_eviction(services)
    if schema.is_known_to_be_behind(services.db):
        log.error(schema.NEEDS_UPGRADE)


def _warn_of_eviction(services: Services) -> None:
    with suppress(Unavailable):  # we must start while Redis is down
        for policy in health.eviction_policies(services.store):
            log.warning(
                "Redis's eviction policy is %s, so it can drop sessions, limits and the indexes "
                "that bans rely on. Set: maxmemory-policy noeviction",
                policy,
            )
