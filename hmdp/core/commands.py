"""Helpers that all commands share."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import wraps
from typing import Any

import click
from flask import current_app
from flask.cli import with_appcontext

from hmdp.core.db.failures import as_failures
from hmdp.core.errors import Failure, Refusal
from hmdp.core.services import Services, current_services
from hmdp.core.user_text import printable


def with_services(command: Callable[..., None]) -> Callable[..., None]:
    """Load the application, pass its services in, and turn refusals into plain errors."""

    @with_appcontext
    @wraps(command)
    def run(**options: Any) -> None:
        if "hmdp" not in current_app.extensions:
            raise click.ClickException("That application has no hmdp. It must call Hmdp(app).")
        try:
            with as_failures():
                command(current_services(), **options)
        except Failure:
            raise click.ClickException(
                "The database or Redis failed, as logged above. For the cure, run: hmdp doctor"
            ) from None
        except Refusal as refusal:
            raise click.ClickException(str(refusal)) from None

    return run


def need_real_redis(services: Services) -> None:
    if not services.settings.redis_url:
        raise click.ClickException(
            "The embedded store lives inside the running server, where a command cannot reach it. "
            "Use /admin, or set HMDP_REDIS_URL."
        )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def local_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds).strftime("%Y-%m-%d %H:%M") if seconds else "-"
