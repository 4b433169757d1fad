"""`users enrol-link` and `users reset-factors`"""

from urllib.parse import urlencode

import click

from hmdp.addons.factors import admins
from hmdp.addons.factors.changes import reset_factors
from hmdp.admin.commands.users import account_of, phone_argument, sessions_ended, users
from hmdp.core.commands import with_services
from hmdp.core.services import Services
from hmdp.core.visitor import COMMAND_LINE

_DEMO_URL = "http://localhost:5000"


@users.command("enrol-link")
@phone_argument
@with_services
def enrol_link(services: Services, phone: str) -> None:
    """Make the one-time link through which an admin sets up their first factor."""
    account, settings = account_of(services, phone), services.settings
    query = urlencode({"key": admins.make_link_key(services, account.id, COMMAND_LINE)})
    advice = [
        f"This link works once, within {admins.LINK_LIFETIME // 60} minutes. "
        "Do not send it by SMS, since it guards against a stolen number."
    ]
    if not settings.public_url:
        advice.append(
            f"PUBLIC_URL is not set. If the site is not at {_DEMO_URL}, correct that part."
        )
    if not account.is_privileged:
        advice.append("This user is not an admin or support yet. The factor will count then.")
    if account.factors:
        advice.append(
            f"The account has factors already: {', '.join(sorted(account.factors))}. "
            "If its owner did not set them up, run `users reset-factors`, and then this again."
        )
    if account.password:
        advice.append(
            "The account has a password. If its owner did not set it, "
            "run `users reset-factors --password`, and then this again."
        )
    click.echo("\n".join(advice), err=True)
    click.echo(f"{settings.public_url or _DEMO_URL}{settings.url_prefix}/me/enrol?{query}")


@users.command("reset-factors")
@phone_argument
@click.option("--password", is_flag=True, help="Remove the password too.")
@with_services
def reset(services: Services, phone: str, password: bool) -> None:
    """Remove a user's authenticator app, passkeys and recovery codes, and end their sessions."""
    account = account_of(services, phone)
    ended = reset_factors(services, account.id, COMMAND_LINE, password=password)
    done = "Reset." if account.factors else "It had no authenticator app or passkey."
    click.echo(f"{done} A code now opens the account. {sessions_ended(services, ended)}")
