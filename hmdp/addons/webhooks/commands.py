"""`webhooks …`"""

from typing import Any

import click

from hmdp.accounts.events import Event
from hmdp.addons.webhooks import endpoints
from hmdp.core.commands import print_table, with_services
from hmdp.core.services import Services
from hmdp.core.visitor import COMMAND_LINE

webhooks = click.Group("webhooks")


@webhooks.command()
@click.argument("name")
@click.argument("url")
@click.option(
    "--event",
    "types",
    type=click.Choice([each.value for each in Event]),
    multiple=True,
    help="Send only this type. Repeat it for more.",
)
@click.option("--allow-phone", is_flag=True, help="Put the user's whole phone in each event.")
@with_services
def add(services: Services, **details: Any) -> None:
    """Send each change from now on to URL, and print the secret that signs it."""
    secret = endpoints.add(services, COMMAND_LINE, **details)
    click.echo("Keep this secret. It is not shown again:", err=True)
    click.echo(secret)


@webhooks.command("list")
@with_services
def list_endpoints(services: Services) -> None:
    """List the endpoints, and count the events that each has not accepted."""
    rows = (
        (
            each.name, "on" if each.is_on else "off", waiting, failed,
            "allowed" if each.allow_phone else "-", each.types.replace(" ", ",") or "all", each.url,
            each.last_error if each.last_error and (waiting or failed) else "-",
        )
        for each, waiting, failed in endpoints.statuses(services)
    )  # fmt: skip
    print_table(("NAME", "STATE", "WAITING", "FAILED", "PHONE", "EVENTS", "URL", "ERROR"), rows)


@webhooks.command()
@click.argument("name")
@with_services
def retry(services: Services, name: str) -> None:
    """Send the waiting and failed events now, and turn the endpoint on if it is off."""
    count = endpoints.retry(services, COMMAND_LINE, name=name)
    click.echo("A server sends them in the background, once it has had a request.", err=True)
    click.echo(f"Events that are due now: {count}")


@webhooks.command()
@click.argument("name")
@with_services
def remove(services: Services, name: str) -> None:
    """Remove an endpoint, and the events that it has not accepted."""
    endpoints.remove(services, COMMAND_LINE, name=name)
    click.echo("Removed.")
