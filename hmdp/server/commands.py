"""`serve`: the production server."""

import multiprocessing
import os
import socket
from functools import partial
from tempfile import TemporaryDirectory

import click
from flask.cli import ScriptInfo
from granian import Granian
from granian.constants import Interfaces
from granian.http import HTTP1Settings

import hmdp
from hmdp.core.commands import with_services
from hmdp.core.db import schema
from hmdp.core.metrics import SHARED_DIRECTORY
from hmdp.core.services import Services
from hmdp.server.front import Front


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1))
@with_services
def serve(services: Services, host: str, port: int, workers: int) -> None:
    settings = services.settings
    settings.require_env()
    if workers > 1 and not settings.redis_url:
        raise click.ClickException("The embedded store serves one worker only. Set REDIS_URL.")
    if schema.is_known_to_be_behind(services.db):
        raise click.ClickException(schema.NEEDS_UPGRADE)

    services.db.close()  # the workers have their own connections
    server = Granian(
        "hmdp",
        address=_free_address(host, port),
        port=port,
        interface=Interfaces.ASGINL,  # its WSGI interface blanks any header that is not ASCII
        workers=workers,
        backpressure=4096,
        websockets=False,
        # This is also how long an idle connection is kept. Proxies keep theirs for 60 s.
        http1_settings=HTTP1Settings(header_read_timeout=65_000),
        respawn_failed_workers=True,
        workers_kill_timeout=80,  # time for a full SMS queue to drain
    )
    # Fresh interpreters inherit no connections, and see the metrics directory when they import.
    multiprocessing.set_start_method("spawn", force=True)
    loader = click.get_current_context().ensure_object(ScriptInfo)
    load = partial(_load_in_worker, loader.create_app is not None, loader.app_import_path, workers)
    with TemporaryDirectory(prefix="hmdp-metrics-") as directory:
        os.environ[SHARED_DIRECTORY] = directory
        server.serve(target_loader=load, wrap_loader=False)


def _free_address(host: str, port: int) -> str:
    """Resolve the host, and refuse a port in use, which granian would silently share."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host}:{port}: {error}") from None
    return str(address[0])


def _load_in_worker(is_hmdp_command: bool, import_path: str | None, workers: int) -> Front:
    """Load the application in a worker. Under `flask --app yours serve`, that is yours."""
    app = hmdp.create_app() if is_hmdp_command else ScriptInfo(import_path).load_app()
    return Front(app, has_siblings=workers > 1)
