"""`blocks …`"""

import click

from hmdp.abuse.block_queries import listing
from hmdp.abuse.blocks import add_block, remove_block
from hmdp.core.commands import local_time, print_table, with_services
from hmdp.core.services import Services
from hmdp.core.visitor import COMMAND_LINE


@click.group()
def blocks() -> None:
    """Phone prefixes and networks that get no code."""


@blocks.command()
@click.argument("pattern")
@with_services
def add(services: Services, pattern: str) -> None:
    """Block a prefix such as +86170, or a network such as 203.0.113.0/24."""
    click.echo(f"Blocked {add_block(services, pattern, COMMAND_LINE)}. Servers follow in seconds.")


@blocks.command("list")
@click.argument("pattern", default="")
@with_services
def list_blocks(services: Services, pattern: str) -> None:
    """List the blocks, or those that hold PATTERN."""
    rows = (row for row in listing(services.db) if pattern in row.pattern)
    print_table(("PATTERN", "CREATED"), ((row.pattern, local_time(row.created_at)) for row in rows))


@blocks.command()
@click.argument("pattern")
@with_services
def remove(services: Services, pattern: str) -> None:
    """Remove a block."""
    click.echo(f"Removed {remove_block(services, pattern, COMMAND_LINE)}.")
