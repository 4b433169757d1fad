import tempfile
from pathlib import Path

import click

from bench.bots import bots
from bench.challenge import challenge
from bench.checks import checks
from bench.imports import imports
from bench.loads import distance, loads
from bench.logins import logins
from bench.scale import scale
from bench.soak import soak
from bench.steps import steps


@click.group(
    commands=[bots, challenge, checks, distance, imports, loads, logins, scale, soak, steps],
    invoke_without_command=True,
)
@click.pass_context
def main(context: click.Context) -> None:
    """With no command, runs `checks`."""
    context.obj = Path(context.with_resource(tempfile.TemporaryDirectory(prefix="hmdp-bench-")))
    if context.invoked_subcommand is None:
        context.invoke(checks)


main()
