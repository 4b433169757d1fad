"""`users wake`"""

import click

from hmdp.addons.dormancy import rules
from hmdp.admin.commands.users import account_of, phone_argument, users
from hmdp.core.commands import with_services
from hmdp.core.services import Services
from hmdp.core.visitor import COMMAND_LINE


@users.command()
@phone_argument
@with_services
def wake(services: Services, phone: str) -> None:
    """Count a dormant account as active from now, so that a code opens it again."""
    rules.wake(services, account_of(services, phone).id, COMMAND_LINE)
    click.echo("The account counts as active from now.")
