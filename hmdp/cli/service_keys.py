"""`services …`"""

import click

from hmdp.cli.support import local_time, print_table, with_services
from hmdp.common.visitor import COMMAND_LINE
from hmdp.flows import service_keys
from hmdp.flows.services import Services


@click.group()
def services() -> None:
    """Keys for other backends."""


@services.command()
@click.argument("name")
@click.option("--scope", type=click.Choice(service_keys.SCOPES), default="admin", show_default=True)
@with_services
def add(app: Services, name: str, scope: str) -> None:
    """Make a key. `admin` opens the admin API and /metrics; `metrics` only /metrics."""
    key = service_keys.add(app, name, scope, COMMAND_LINE)
    click.echo("Keep this key. It is not shown again:", err=True)
    click.echo(key)


@services.command("list")
@click.argument("name", required=False)
@with_services
def list_keys(app: Services, name: str | None) -> None:
    """List the keys, or the one called NAME."""
    keys = (key for key in service_keys.listing() if name in (None, key.name))
    print_table(
        ("NAME", "SCOPE", "CREATED"), ((k.name, k.scope, local_time(k.created_at)) for k in keys)
    )


@services.command()
@click.argument("name")
@with_services
def revoke(app: Services, name: str) -> None:
    """Revoke a key, at once."""
    service_keys.revoke(app, name, COMMAND_LINE)
    click.echo("Revoked.")
