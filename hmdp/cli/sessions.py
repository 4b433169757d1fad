"""`sessions …`"""

import sys
from collections import Counter

import click

from hmdp.cli.support import account_of, local_time, need_real_redis, print_table, with_services
from hmdp.common.visitor import COMMAND_LINE
from hmdp.flows import adoption, moderation
from hmdp.flows.services import Services
from hmdp.protocol.device_labels import UNKNOWN_DEVICE


@click.group()
def sessions() -> None:
    """See, end and adopt sessions."""


@sessions.command("list")
@click.argument("phone")
@with_services
def list_sessions(app: Services, phone: str) -> None:
    """List a user's live sessions."""
    need_real_redis(app)
    rows = (
        (
            s.id,
            s.client,
            s.device or UNKNOWN_DEVICE,
            s.address,
            *map(local_time, (s.login_at, s.seen_at)),
        )
        for s in app.sessions.of_user(account_of(app, phone).id)
    )
    print_table(("ID", "CLIENT", "DEVICE", "ADDRESS", "LOGGED IN", "LAST SEEN"), rows)


@sessions.command()
@click.argument("phone")
@with_services
def kick(app: Services, phone: str) -> None:
    """End all of a user's sessions."""
    need_real_redis(app)
    click.echo(f"Sessions ended: {moderation.kick(app, account_of(app, phone).id, COMMAND_LINE)}")


@sessions.command()
@with_services
def stats(app: Services) -> None:
    """Show online users, and today's logins and messages."""
    need_real_redis(app)
    print_table(("FIGURE", "VALUE"), app.stats.summary().items())


@sessions.command()
@with_services
def adopt(app: Services) -> None:
    """Index every session that a Java backend wrote."""
    need_real_redis(app)
    with click.progressbar(
        adoption.adopt_all(app), label="Sessions", show_pos=True, file=sys.stderr
    ) as outcomes:
        counts = Counter(outcomes)
    click.echo(
        f"Adopted: {counts['adopted']}. Ended after an earlier kick, ban or change: "
        f"{counts['ended']}. Already ours: {counts['ours']}."
    )
    for hint in adoption.prefix_hints(app):
        click.echo(hint)
