"""`totp rekey`"""

import click

from hmdp.addons.totp import rotation
from hmdp.core.commands import with_services
from hmdp.core.services import Services

totp = click.Group("totp")


@totp.command()
@with_services
def rekey(services: Services) -> None:
    """Encrypt them again with SECRET_KEY, so that OLD_SECRET_KEYS can be removed."""
    counts = rotation.rekey(services)
    click.echo(f"Encrypted again: {counts['changed']}")
    if counts["unreadable"]:
        raise click.ClickException(rotation.UNREADABLE.format(count=counts["unreadable"]))
