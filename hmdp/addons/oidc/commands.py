"""`oidc …`"""

from collections.abc import Callable
from typing import Any

import click

from hmdp.addons.oidc import clients
from hmdp.core.commands import local_time, print_table, with_services
from hmdp.core.services import Services
from hmdp.core.visitor import COMMAND_LINE

oidc = click.Group("oidc")
_REPEATED = (
    ("--redirect-uri", "redirect_uris", "URI", "Exactly where a login may lead."),
    ("--post-logout-uri", "post_logout_uris", "URI", "Exactly where a logout may lead."),
    ("--require-role", "required_roles", "ROLE", "Admit only users who have such a role."),
)
_FLAGS = {
    "placeholder-email": "Give it a made-up email address, for a tool that needs one.",
    "allow-phone": "Let it ask for the scope `phone`.",
    "pkce-optional": "For a tool that cannot do PKCE.",
}


def _client_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(option, name, metavar=kind, multiple=True, help=f"{text} Repeat it for more.")
        for option, name, kind, text in _REPEATED
    ]
    options.append(
        click.option("--backchannel-uri", metavar="URI", help="Told when a session ends.")
    )
    options += [click.option(f"--{f}/--no-{f}", default=None, help=t) for f, t in _FLAGS.items()]
    for option in reversed(options):
        command = option(command)
    return command


def _given(options: dict[str, Any]) -> dict[str, Any]:
    if options["post_logout_uris"] == ("",):
        options["post_logout_uris"] = []
    return {name: value for name, value in options.items() if value not in (None, ())}


def _print_credentials(client_id: str, secret: str) -> None:
    click.echo("Keep this id and secret. The secret is not shown again:", err=True)
    click.echo(f"{client_id} {secret}")


@oidc.command()
@click.argument("name")
@_client_options
@with_services
def add(services: Services, name: str, **options: Any) -> None:
    """Register a client, and print its id and secret."""
    if not options["redirect_uris"]:
        raise click.UsageError("Missing option '--redirect-uri'.")
    credentials = clients.add(services, COMMAND_LINE, name=name, **_given(options))
    click.echo(clients.what_is_missing(services) or f"Issuer: {clients.issuer(services)}", err=True)
    if not options["required_roles"]:
        click.echo("It admits every user. To admit only some, use --require-role.", err=True)
    _print_credentials(*credentials)


@oidc.command()
@click.argument("name")
@_client_options
@click.option("--admit-everybody", is_flag=True, help="Require no role any more.")
@click.option("--new-secret", is_flag=True, help="Replace the secret, and print the new one.")
@with_services
def edit(
    services: Services, name: str, admit_everybody: bool, new_secret: bool, **options: Any
) -> None:
    """Change a client, and keep its id. An option replaces its earlier values, and the rest stay.

    To remove the addresses for logouts or the back channel, give that option an empty value.
    """
    if admit_everybody and options["required_roles"]:
        raise click.UsageError("Give either --require-role or --admit-everybody.")
    changes = _given(options) | ({"required_roles": ()} if admit_everybody else {})
    if not (changes or new_secret):
        raise click.UsageError("Give at least one option to change.")
    if changes:
        clients.edit(services, COMMAND_LINE, name=name, **changes)
        click.echo("Saved.", err=new_secret)
    if new_secret:
        _print_credentials(*clients.replace_secret(services, COMMAND_LINE, name=name))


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
            each.made_by or "unknown", "placeholder" if each.placeholder_email else "-",
            each.required_roles or "EVERYBODY",
        )
        for each in clients.listing(services)
    )  # fmt: skip
    header = "NAME", "ID", "CREATED", "PHONE", "PKCE", "REDIRECT", "AFTER LOGOUT", "BACK CHANNEL"
    print_table((*header, "MADE BY", "EMAIL", "ADMITS"), rows)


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
