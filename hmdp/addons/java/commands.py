"""`sessions adopt`"""

import sys
from collections import Counter

import click

from hmdp.addons.java import adoption, forks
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
    findings = list(forks.unreadable_sessions(services))
    for finding in findings:
        click.echo(finding.text)
    if any(finding.result == "problem" for finding in findings):
        raise SystemExit(1)
