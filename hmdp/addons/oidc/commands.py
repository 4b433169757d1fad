"""`oidc …`"""

from typing import Any

import click

from hmdp.addons.oidc import clients
from hmdp.core.commands import local_time, print_table, with_services
from hmdp.core.services import Services
from hmdp.core.visitor import COMMAND_LINE

oidc = click.Group("oidc")


@oidc.command()
@click.argument("name")
@click.option(
    "--redirect-uri",
    "redirect_uris",
    metavar="URI",
    multiple=True,
    required=True,
    help="Exactly where a login may lead. Repeat it for more.",
)
@click.option(
    "--post-logout-uri",
    "post_logout_uris",
    metavar="URI",
    multiple=True,
    help="Exactly where a logout may lead. Repeat it for more.",
)
@click.option("--backchannel-uri", metavar="URI", default="", help="Told when a session ends.")
@click.option("--allow-phone", is_flag=True, help="Let it ask for the scope `phone`.")
@click.option("--pkce-optional", is_flag=True, help="For a tool that cannot do PKCE.")
@with_services
def add(services: Services, **details: Any) -> None:
    """Register a client, and print its id and secret."""
    client_id, secret = clients.add(services, COMMAND_LINE, **details)
    click.echo(clients.what_is_missing(services) or f"Issuer: {clients.issuer(services)}", err=True)
    click.echo("Keep this id and secret. The secret is not shown again:", err=True)
    click.echo(f"{client_id} {secret}")


@oidc.command("list")
@with_services
def list_clients(services: Services) -> None:
    """List the clients."""
    rows = (
        (
            each.name, each.id, local_time(each.created_at),
            "allowed" if each.allow_phone else "-",
            "optional" if each.pkce_optional else "required",
            each.redirect_uris, each.post_logout_uris or "-", each.backchannel_uri or "-",
            each.made_by or "unknown",
        )
        for each in clients.listing(services)
    )  # fmt: skip
    header = "NAME", "ID", "CREATED", "PHONE", "PKCE", "REDIRECT", "AFTER LOGOUT", "BACK CHANNEL"
    print_table((*header, "MADE BY"), rows)


@oidc.command()
@click.argument("name")
@with_services
def revoke(services: Services, name: str) -> None:
    """Revoke a client and all its tokens, at once."""
    clients.revoke(services, COMMAND_LINE, name=name)
    click.echo("Revoked.")


@oidc.command()
@click.option("--now", is_flag=True, help="After a leak: withdraw the old keys at once.")
@with_services
def rotate(services: Services, now: bool) -> None:
    """Make a new signing key."""
    if missing := clients.what_is_missing(services):
        raise click.ClickException(missing)
    from hmdp.addons.oidc import signing  # it needs the extra

    signing.rotate(services, COMMAND_LINE, at_once=now)
    if now:
        click.echo("The new key signs from now on, and the old ones are withdrawn.")
    else:
        click.echo(f"The new key is published, and signs in {signing.NOTICE // 60} minutes.")
