"""`services …`"""

import click

from hmdp.cli.support import local_time, print_table, with_services
from hmdp.common.visitor import COMMAND_LINE
from hmdp.db import service_keys
from hmdp.flows.service_keys import SCOPES, make_key, revoke_key
from hmdp.flows.services import Services


@click.group("services")
def group() -> None:
    """Keys for other backends."""


@group.command()
@click.argument("name")
@click.option("--scope", type=click.Choice(SCOPES), default="admin", show_default=True)
@with_services
def add(services: Services, name: str, scope: str) -> None:
    """Make a key.

    The scope `admin` opens the admin API and /metrics, `metrics` only /metrics, and `phones` only
    users' full phones.
    """
    key = make_key(services, COMMAND_LINE, name=name, scope=scope)
    click.echo("Keep this key. It is not shown again:", err=True)
    click.echo(key)


@group.command("list")
@click.argument("name", required=False)
@with_services
def list_keys(services: Services, name: str | None) -> None:
    """List the keys, or the one called NAME."""
    keys = (key for key in service_keys.listing(services.db) if name in (None, key.name))
    print_table(
        ("NAME", "SCOPE", "CREATED"), ((k.name, k.scope, local_time(k.created_at)) for k in keys)
    )


@group.command()
@click.argument("name")
@with_services
def revoke(services: Services, name: str) -> None:
    """Revoke a key, at once."""
    revoke_key(services, COMMAND_LINE, name=name)
    click.echo("Revoked.")
