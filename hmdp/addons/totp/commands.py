"""`totp rekey`"""

import click

from hmdp.addons.totp import rotation
from hmdp.core.commands import with_services
from hmdp.core.services import Services


@click.group()
def totp() -> None:
    """Look after the secrets of authenticator apps."""


@totp.command()
@with_services
def rekey(services: Services) -> None:
    """Encrypt them again with SECRET_KEY, so that OLD_SECRET_KEYS can be removed."""
    counts = rotation.rekey(services)
    click.echo(f"Encrypted again: {counts['changed']}")
    if counts["unreadable"]:
        raise click.ClickException(rotation.UNREADABLE.format(count=counts["unreadable"]))
