"""Commands for setting up: `db upgrade`, `doctor` and `sms test`."""

import secrets
from functools import partial

import click

from hmdp.core.commands import with_services
from hmdp.core.db import schema, tutorial_tables
from hmdp.core.phone import normalise
from hmdp.core.services import Services
from hmdp.core.texts import DEFAULT_LANGUAGE
from hmdp.login.codes.delivery import code_message
from hmdp.login.codes.store import random_code
from hmdp.ops.doctor import examine
from hmdp.sms import Verdict
from hmdp.sms.providers import Providers, without_secrets

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}
_USUAL_CURES = {
    Verdict.INVALID_NUMBER: "Check the number.",
    Verdict.NUMBER_LIMITED: "This number is at the provider's limit. Wait, or use another.",
    Verdict.UNKNOWN: "The provider failed, and the message may still arrive. Try again later.",
}


db = click.Group("db")
sms = click.Group("sms")


@db.command()
@with_services
def upgrade(services: Services) -> None:
    """Create or migrate our tables. The tutorial's own are never altered."""
    if schema.is_newer(services.db):
        return click.echo(schema.IS_NEWER)
    schema.upgrade(services.db, partial(click.echo, err=True))
    click.echo("The database is up to date.")
    for problem in tutorial_tables.problems(services.db):
        click.echo(f"Warning: {problem}", err=True)


@click.command()
@with_services
def doctor(services: Services) -> None:
    healthy = True
    for result, text in examine(services):
        click.echo(f"{click.style(result.ljust(7), fg=_COLOURS[result])} {text}")
        healthy &= result != "problem"
    if not healthy:
        raise SystemExit(1)


@sms.command()
@click.argument("phone")
@with_services
def test(services: Services, phone: str) -> None:
    """Send PHONE a real message through each provider. Its code logs nobody in."""
    phone = normalise(phone, services.settings.regions)
    message = code_message(services, phone, random_code(), DEFAULT_LANGUAGE, secrets.token_hex(16))
    succeeded = bool(services[Providers].serving(message.kind, message.is_mainland))
    for name in services[Providers].senders:
        if cure := services[Providers].lacks(name, message.kind, message.is_mainland):
            click.echo(f"{name}: skipped. {cure}")
        elif error := services[Providers].send_through(name, message).error:
            cure = error.cure or _USUAL_CURES.get(error.verdict, "See the provider's error codes.")
            click.echo(f"{name}: {error.verdict} ({without_secrets(error.code, message)}). {cure}")
            succeeded = False
        else:
            click.echo(f"{name}: accepted")
    if not succeeded:
        raise SystemExit(1)
