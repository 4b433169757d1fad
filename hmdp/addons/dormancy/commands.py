"""`users wake`"""

import click

from hmdp.addons.dormancy import rules
from hmdp.cli.support import account_of, with_services
from hmdp.cli.users import phone_argument
from hmdp.common.visitor import COMMAND_LINE
from hmdp.flows.services import Services


@click.command()
@phone_argument
@with_services
def wake(services: Services, phone: str) -> None:
    """Count a dormant account as active from now, so that a code opens it again."""
    rules.wake(services, account_of(services, phone).id, COMMAND_LINE)
    click.echo("The account counts as active from now.")
