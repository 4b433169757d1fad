"""`phones …` and `blocks …`"""

import sys

import click

from hmdp.abuse.blocks import add_block, all_blocks, canonical_pattern, follow_blocks, remove_block
from hmdp.admin import support
from hmdp.admin.block_coverage import coverage_of
from hmdp.core.commands import local_time, need_real_redis, print_table, with_services
from hmdp.core.phone import normalise
from hmdp.core.services import Services
from hmdp.core.texts import BUILT_IN
from hmdp.core.visitor import COMMAND_LINE

phones = click.Group("phones")
blocks = click.Group("blocks")


@phones.command()
@click.argument("phone")
@with_services
def show(services: Services, phone: str) -> None:
    """Show any phone's latest messages, its last refusal, and what limits it now."""
    need_real_redis(services)
    phone = normalise(phone, services.settings.regions)
    follow_blocks(services)
    messages, limits, refusal = support.look_up(services, phone)
    rows = []
    for message in messages:
        when, outcome = local_time(message.asked_at_ms // 1000), message.outcome
        kind = "used code" if message.is_used else message.kind
        others = (each for each in message.attempts if each.provider != outcome.provider)
        rows.append((when, kind, outcome.provider or "-", outcome.state, outcome.error))
        rows += (("", "also tried", *each) for each in others)
    if rows:
        print_table(("WHEN", "WHAT", "PROVIDER", "STATE", "ERROR"), rows)
    else:
        click.echo("No message is on record.")
    click.echo()
    if limits:
        print_table(("LIMIT", "SECONDS LEFT"), ((name, left or "-") for name, left in limits))
    else:
        click.echo("No limit refuses this phone.")
    if refusal:
        why = BUILT_IN.by_language["en"].get(f"refusal.{refusal.cause}", refusal.cause)
        click.echo(f"It was last refused at {local_time(refusal.at_ms // 1000)}. {why}")


@phones.command()
@click.argument("phone")
@with_services
def unlock(services: Services, phone: str) -> None:
    """Lift a phone's own limits on sends and guesses."""
    need_real_redis(services)
    support.unlock(services, normalise(phone, services.settings.regions), COMMAND_LINE)
    click.echo("Lifted the phone's own limits. Blocks and the site's budget still apply.")


@blocks.command()
@click.argument("pattern")
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_services
def add(services: Services, pattern: str, yes: bool) -> None:
    """Block a prefix such as +86170, or a network such as 203.0.113.0/24.

    In a terminal, it says what that covers, and asks first if it is much or nothing.
    """
    if not yes and all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout)):
        covered = coverage_of(services, canonical_pattern(pattern, services.settings.regions), "en")
        click.echo("\n".join(covered.sentences))
        if covered.needs_asking:
            click.confirm("Block it?", abort=True)
    click.echo(f"Blocked {add_block(services, pattern, COMMAND_LINE)}. Servers follow in seconds.")


@blocks.command("list")
@click.argument("pattern", default="")
@with_services
def list_blocks(services: Services, pattern: str) -> None:
    """List the blocks, or those that hold PATTERN."""
    rows = (row for row in all_blocks(services.db) if pattern in row.pattern)
    print_table(("PATTERN", "CREATED"), ((row.pattern, local_time(row.created_at)) for row in rows))


@blocks.command()
@click.argument("pattern")
@with_services
def remove(services: Services, pattern: str) -> None:
    """Remove a block."""
    click.echo(f"Removed {remove_block(services, pattern, COMMAND_LINE)}.")
