"""Check an installation, and give the cure for each problem."""

from collections.abc import Iterator

from hmdp import database
from hmdp.errors import Unavailable
from hmdp.flows.diagnosis import Check, check
from hmdp.flows.doctor_redis import examine_redis
from hmdp.services import Services
from hmdp.settings import Settings


def examine(services: Services) -> Iterator[Check]:
    yield from _settings(services.settings)
    yield from (Check("problem", gap) for gap in services.providers.gaps())
    yield _migrations()
    yield from examine_redis(services)


def _settings(settings: Settings) -> Iterator[Check]:
    yield Check("ok", f"The settings are valid for ENV={settings.env}.")
    if settings.is_demo:
        return
    if not settings.limit_send_site:
        yield Check("problem", "Nothing bounds the SMS bill. Set LIMIT_SEND_SITE.")
    if not settings.limit_guess_phone:
        yield Check("problem", "Guesses at a phone are unlimited. Set LIMIT_GUESS_PHONE.")
    if not settings.public_url.startswith("https:"):
        yield Check("note", "PUBLIC_URL is not https, so tokens travel in the clear.")


def _migrations() -> Check:
    try:
        with database.or_unavailable():
            is_current = not database.needs_upgrade()
    except Unavailable:
        return Check(
            "problem", "The database cannot be reached. Check DATABASE_URL and the server."
        )
    return check(is_current, "The database is migrated.", database.NEEDS_UPGRADE)
