"""`sessions adopt`"""

import sys
from collections import Counter

import click

from hmdp.addons.java import adoption
from hmdp.admin.commands.users import sessions
from hmdp.core.commands import need_real_redis, with_services
from hmdp.core.services import Services


@sessions.command()
@with_services
def adopt(services: Services) -> None:
    """Index every session that a Java backend wrote."""
    need_real_redis(services)
    with click.progressbar(
        adoption.adopt_all(services), label="Sessions", show_pos=True, file=sys.stderr
    ) as outcomes:
        counts = Counter(outcomes)
    click.echo(
        f"Adopted: {counts['adopted']}. Ended after an earlier kick, ban or change: "
        f"{counts['ended']}. Already ours: {counts['ours']}."
    )
    for hint in adoption.prefix_hints(services):
        click.echo(hint)
