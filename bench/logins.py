"""Whole logins: send a code, then verify it."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import click

from bench.tools import NO_LIMITS, Caller, hmdp, phone, print_table
from tests import databases, servers

COUNT = "SELECT count(*), count(DISTINCT phone) FROM tb_user"


@click.command()
@click.option("--users", default=5000, type=click.IntRange(1, 100_000))
@click.pass_obj
def logins(folder: Path, users: int) -> None:
    """A burst of new users, then the same again, from 32 clients on two workers."""
    rows = []
    with servers.Redis(folder) as redis, databases.MariaDB(folder / "db") as mariadb:
        for name, url in (("SQLite", "sqlite:///hmdp.db"), ("MariaDB", mariadb.new_database())):
            redis.client.flushall()
            settings = {"REDIS_URL": redis.url, "DATABASE_URL": url, **NO_LIMITS}
            hmdp(folder, settings, "db", "upgrade")
            with servers.serve(folder, 2, **settings) as server:
                caller = Caller(server.url, redis.client)
                new, returning = (_burst(caller, users) for _ in range(2))
            if name == "SQLite":
                with closing(sqlite3.connect(folder / "instance/hmdp.db")) as database:
                    counts = database.execute(COUNT).fetchone()
            else:
                [counts] = mariadb.query("USE hmdp", COUNT)
            if counts != (users, users):
                raise click.ClickException(f"{name}: rows and distinct phones are {counts}")
            rows.append((name, f"{new:.0f}", f"{returning:.0f}", f"{counts[0]:,}"))
    print_table(("Database", "New users/s", "Returning users/s", "Rows"), rows)


def _burst(caller: Caller, users: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(32) as clients:
        list(clients.map(caller.log_in, map(phone, range(users))))
    return users / (time.perf_counter() - started)
