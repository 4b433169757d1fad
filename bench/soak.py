"""A long mixed load, watching memory and connections."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import psutil

from bench.tools import NO_LIMITS, Caller, hmdp, phone, print_table
from tests import databases, servers

CLIENTS = 16


@click.command()
@click.option("--minutes", default=10, type=click.IntRange(1, 120))
@click.pass_obj
def soak(folder: Path, minutes: int) -> None:
    """Sixteen clients log in, browse, edit and log out, on two workers and MariaDB."""
    with servers.Redis(folder) as redis, databases.MariaDB(folder / "db") as mariadb:
        settings = {"REDIS_URL": redis.url, "DATABASE_URL": mariadb.new_database(), **NO_LIMITS}
        hmdp(folder, settings, "db", "upgrade")
        with servers.serve(folder, 2, **settings) as server, ThreadPoolExecutor(CLIENTS) as threads:
            caller, started = Caller(server.url, redis.client), time.monotonic()
            end = started + minutes * 60
            visitors = [threads.submit(_visit_until, caller, end, n) for n in range(CLIENTS)]
            rows = []
            for minute in range(1, minutes + 1):
                time.sleep(max(0, started + minute * 60 - 1 - time.monotonic()))
                main = psutil.Process(server.process.pid)
                memory = sum(each.memory_info().rss for each in (main, *main.children()))
                connections = redis.client.info()["connected_clients"]
                rows.append((minute, f"{memory / 2**20:.1f}", connections))
            requests = sum(visitor.result() for visitor in visitors)
    print_table(("Minute", "Memory of all processes, MiB", "Redis connections"), rows)
    click.echo(f"\n{requests:,} requests, none refused.")


def _visit_until(caller: Caller, end: float, client: int) -> int:
    dice, requests = random.Random(client), 0
    while time.monotonic() < end:
        token = caller.log_in(phone(client * 1000 + dice.randrange(1000)))
        reads = ["/user/me"] * 20 + ["/auth/verify"] * 20 + ["/user/sessions"]
        reads += [f"/user/{kind}{dice.randrange(20_000)}" for kind in ("", "info/") * 2]
        for path in reads:
            caller.call("GET", path, token)
        caller.call("PATCH", "/user/me", token, {"nickName": f"name {dice.random():.6f}"})
        caller.call("POST", "/user/logout", token)
        requests += len(reads) + 4
    return requests
