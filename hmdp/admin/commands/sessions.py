"""`sessions …`"""

import click

from hmdp.admin import moderation
from hmdp.core.commands import account_of, local_time, need_real_redis, print_table, with_services
from hmdp.core.services import Services
from hmdp.core.visitor import COMMAND_LINE
from hmdp.protocol.device_labels import UNKNOWN_DEVICE
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import Sessions


@click.group()
def sessions() -> None:
    """See, end and adopt sessions."""


@sessions.command("list")
@click.argument("phone")
@with_services
def list_sessions(services: Services, phone: str) -> None:
    """List a user's live sessions."""
    need_real_redis(services)
    rows = (
        (
            s.id,
            s.client,
            s.device or UNKNOWN_DEVICE,
            s.address,
            *map(local_time, (s.login_at, s.seen_at)),
        )
        for s in services[Sessions].of_user(account_of(services, phone).id)
    )
    print_table(("ID", "CLIENT", "DEVICE", "ADDRESS", "LOGGED IN", "LAST SEEN"), rows)


@sessions.command()
@click.argument("phone")
@with_services
def kick(services: Services, phone: str) -> None:
    """End all of a user's sessions."""
    need_real_redis(services)
    ended = moderation.kick(services, account_of(services, phone).id, COMMAND_LINE)
    click.echo(f"Sessions ended: {ended}")


@sessions.command()
@with_services
def stats(services: Services) -> None:
    """Show online users, and today's logins and messages."""
    need_real_redis(services)
    print_table(("FIGURE", "VALUE"), services[Stats].summary().items())
