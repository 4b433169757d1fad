"""Check an installation, and give the cure for each problem."""

import time
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import urlsplit

from sqlalchemy import text

from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.accounts import account_state
from hmdp.core.db import schema, tutorial_tables
from hmdp.core.db.engine import MYSQL
from hmdp.core.db.failures import DATABASE_ERRORS
from hmdp.core.errors import Failure
from hmdp.core.phone import mask
from hmdp.core.services import Services
from hmdp.core.settings import Settings
from hmdp.core.user_text import describe
from hmdp.login.rules.proofs import Factors
from hmdp.ops.doctor_redis import Check, check, examine_redis
from hmdp.protocol.urls import is_under
from hmdp.sms.providers import Providers

_MOST_CLOCK_ERROR = 30  # seconds, which is one step of an authenticator app


class SettingsChecks(list[Callable[[], Iterable[Check]]]):
    """What add-ons tell `doctor` about their settings."""


class DatabaseNotes(list[Callable[[], Iterable[str]]]):
    """What add-ons tell `doctor`, once the database has passed its checks."""


def examine(services: Services) -> Iterator[Check]:
    yield from _settings(services.settings)
    for checks in services[SettingsChecks]:
        yield from checks()
    yield from _return_origins(services.settings)
    yield from _test_phones(services)
    yield from (Check("problem", gap) for gap in services[Providers].gaps())
    yield from _database(services)
    yield from examine_redis(services)


def _settings(settings: Settings) -> Iterator[Check]:
    yield Check("ok", f"The settings are valid for ENV={settings.env}.")
    if not settings.strict_security:
        yield Check(
            "note",
            "STRICT_SECURITY is off, so guessable passwords are accepted, among other things. "
            "Read what it asks of your clients in docs/security.md, and turn it on.",
        )
    if settings.is_demo:
        return
    if not settings.limit_send_site:
        yield Check("problem", "Nothing bounds the SMS bill. Set LIMIT_SEND_SITE.")
    if not settings.limit_guess_phone:
        yield Check("problem", "Guesses at a phone are unlimited. Set LIMIT_GUESS_PHONE.")
    if not settings.public_url.startswith("https:"):
        yield Check("note", "PUBLIC_URL is not https, so tokens travel in the clear.")
    if 0 < len(settings.sms_receipt_secret) < 16:
        yield Check("note", "SMS_RECEIPT_SECRET is short enough to guess. Use a longer one.")


def _return_origins(settings: Settings) -> Iterator[Check]:
    own, domain = urlsplit(settings.public_url), settings.cookie_domain
    if settings.return_origins and not settings.public_url:
        yield Check("note", "A proxy on RETURN_ORIGINS cannot find the login without PUBLIC_URL.")
        return
    for origin in settings.return_origins:
        if not (is_under(origin, domain) if domain else urlsplit(origin).hostname == own.hostname):
            cure = "Set COOKIE_DOMAIN to a domain that holds both it and PUBLIC_URL."
            yield Check("note", f"The cookie does not reach {origin}. {cure}")
        elif own.scheme == "https" and not origin.startswith("https:"):
            yield Check("note", f"The cookie is Secure, so it does not reach {origin}.")


def _test_phones(services: Services) -> Iterator[Check]:
    for phone, entry in services[FixedCodes].by_phone.items():
        if services[FixedCodes].current(phone):
            yield Check(
                "note", f"{mask(phone)} has a fixed code until the end of {entry.last_day}."
            )
        else:
            advice = "Ban or delete its account, and take it out of TEST_PHONES."
            yield Check("note", f"The fixed code of {mask(phone)} has expired. {advice}")


def _database(services: Services) -> Iterator[Check]:
    db = services.db
    try:
        is_migrated = not schema.needs_upgrade(db)
        yield check(is_migrated, "The database is migrated.", schema.NEEDS_UPGRADE)
        if schema.is_newer(db):
            yield Check("note", schema.IS_NEWER)
        yield from (Check("problem", each) for each in tutorial_tables.problems(db))
        if db.engine.name != "sqlite":
            yield _clock(services)
        if is_migrated:
            yield from _missing_factors(services)
            yield from (
                Check("note", note) for notes in services[DatabaseNotes] for note in notes()
            )
        for what, charset, cure in tutorial_tables.narrow_character_sets(db):
            consequence = "so profiles cannot hold emoji and some rare characters"
            yield Check("note", f"{what} has the character set {charset}, {consequence}. {cure}")
    except (*DATABASE_ERRORS, Failure) as error:
        yield Check(
            "problem",
            f"The database cannot be used ({describe(error)}). Check DATABASE_URL and the server.",
        )


def _clock(services: Services) -> Check:
    is_mysql = services.db.engine.name in MYSQL
    now = "UNIX_TIMESTAMP()" if is_mysql else "EXTRACT(EPOCH FROM clock_timestamp())"
    ahead = time.time() - float(services.db.read(text(f"SELECT {now}"))[0][0])
    if abs(ahead) < 2.5:
        return Check("ok", "This node's clock agrees with the database's.")
    how = f"{abs(ahead):.0f} s {'ahead of' if ahead > 0 else 'behind'}"
    return Check(
        "problem" if abs(ahead) >= _MOST_CLOCK_ERROR else "note",
        f"This node's clock is {how} the database's. Limits are then inexact, and beyond "
        f"{_MOST_CLOCK_ERROR} s logins can fail. Turn NTP on for both: timedatectl set-ntp true",
    )


def _missing_factors(services: Services) -> Iterator[Check]:
    for names, count in account_state.count_by_factors(services.db).items():
        if missing := services[Factors].missing(names.split()):
            yield Check(
                "problem",
                f"Accounts that cannot log in, because their factor's add-on ({missing}) is gone: "
                f'{count}. Restore it, and see "Removing an add-on" in docs/add-ons.md.',
            )
