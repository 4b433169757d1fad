"""`services …`"""

import sys
from collections.abc import Iterable
from typing import Any

import click

from hmdp.admin.service_keys import SCOPES, all_keys, keys_of, make_key, revoke_each, revoke_key
from hmdp.core.commands import local_time, print_table, with_services
from hmdp.core.services import Services
from hmdp.core.visitor import COMMAND_LINE

group = click.Group("services")


@group.command()
@click.argument("name")
@click.option("--scope", type=click.Choice(SCOPES), default="admin", show_default=True)
@with_services
def add(services: Services, name: str, scope: str) -> None:
    """Make a key.

    The scope `admin` opens the admin API and /metrics, `metrics` only /metrics, and `phones` only
    users' full phones. `support` has the rights of that role, and `users` changes roles and
    deletes accounts.
    """
    key = make_key(services, COMMAND_LINE, name=name, scope=scope)
    click.echo("Keep this key. It is not shown again:", err=True)
    click.echo(key)


@group.command("list")
@click.argument("name", required=False)
@with_services
def list_keys(services: Services, name: str | None) -> None:
    """List the keys, or the one called NAME."""
    _print_keys(key for key in all_keys(services.db) if name in (None, key.name))


def _print_keys(keys: Iterable[Any]) -> None:
    rows = (  # an add-on's kind of key may have no scope
        (key.name, getattr(key, "scope", "-"), local_time(key.created_at), key.made_by or "unknown")
        for key in keys
    )
    print_table(("NAME", "SCOPE", "CREATED", "MADE BY"), rows)


def offer_to_revoke(services: Services, maker_id: int, *, agreed: bool | None) -> None:
    """List the keys that a user made, and revoke them if agreed. Only a terminal is asked."""
    if not (keys := keys_of(services, maker_id)):
        return
    for kind, own in keys.items():
        click.echo(f"They made these {kind.label}, which still work:")
        _print_keys(own)
    if agreed is None and sys.stdin and sys.stdin.isatty():
        agreed = click.confirm("Revoke them? Whatever uses them loses access at once")
    if agreed:
        revoke_each(services, COMMAND_LINE, keys)
        click.echo(f"Keys revoked: {sum(map(len, keys.values()))}")
    else:
        click.echo("To revoke them, run this again with --revoke-keys.")


@group.command()
@click.argument("name")
@with_services
def revoke(services: Services, name: str) -> None:
    """Revoke a key, at once."""
    revoke_key(services, COMMAND_LINE, name=name)
    click.echo("Revoked.")
