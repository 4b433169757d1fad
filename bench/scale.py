"""Checks, kicks, searches and the key audit, as sessions and users grow."""

import random
import time
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any

import click
import requests

from bench.tools import NO_LIMITS, Caller, add_users, hmdp, phone, print_table, timed_hmdp
from tests import databases, servers

# Copies of a real session, its index entry and the note of its expiry, one for each user.
_CLONE = """
for id = ARGV[1], ARGV[2] do
  local token = string.format('%032x', id)
  redis.call('HSET', 'login:token:' .. token, unpack(ARGV, 3))
  redis.call('HSET', 'login:token:' .. token, 'id', id)
  redis.call('EXPIRE', 'login:token:' .. token, 7200 + id % 1800)
  redis.call('SET', 'login:ended:{login:token:' .. token .. '}', 'idle', 'EX', 88200)
  redis.call('ZADD', 'login:user:' .. id, 1798000000000, token)
  redis.call('EXPIRE', 'login:user:' .. id, 2595600)
end
"""


@click.command()
@click.argument("sizes", nargs=-1, type=click.IntRange(1000, 2_000_000))
@click.pass_obj
def scale(folder: Path, sizes: tuple[int, ...]) -> None:
    """One session and one user for each of SIZES: by default 100,000 and 1,000,000."""
    sizes = tuple(sorted(sizes or (100_000, 1_000_000)))
    columns = []
    with servers.Redis(folder) as redis, databases.MariaDB(folder / "db") as mariadb:
        settings = {"REDIS_URL": redis.url, "DATABASE_URL": mariadb.new_database(), **NO_LIMITS}
        hmdp(folder, settings, "db", "upgrade")
        key = "Bearer " + hmdp(folder, settings, "services", "add", "bench").strip()
        with servers.serve(folder, **settings) as server:
            caller = Caller(server.url, redis.client)
            model = redis.client.hgetall(f"login:token:{caller.log_in(phone(1))}")
            for previous, size in zip((1, *sizes), sizes, strict=False):
                add_users(mariadb, previous + 1, size)
                redis.client.flushall()
                empty = redis.client.info()["used_memory"]
                _clone(redis.client, model, 1, size // 3)  # three keys each
                audit = _audit(folder, settings)
                _clone(redis.client, model, size // 3 + 1, size)
                each = (redis.client.info()["used_memory"] - empty) / size
                memory = {"Redis `used_memory` a session, with its other two keys": f"{each:.0f} B"}
                pages = _pages(server.url, caller, mariadb, size)
                columns.append(_requests(caller, key, size) | pages | memory | audit)
    rows = ((name, *(column[name] for column in columns)) for name in columns[0])
    print_table(("", *(f"{size:,}" for size in sizes)), rows)


def _clone(client: Any, model: dict[str, str], first: int, last: int) -> None:
    for start in range(first, last + 1, 10_000):
        client.eval(_CLONE, 0, start, min(start + 9_999, last), *chain(*model.items()))


def _requests(caller: Caller, key: str, size: int) -> dict[str, str]:
    ids = random.Random(0).sample(range(1, size + 1), 1000)

    def check(user_id: int) -> None:
        caller.call("GET", "/user/me", f"{user_id:032x}")

    def search(text: object) -> None:
        caller.call("GET", f"/admin/api/users?q={text}", key)

    first_checks, checks = _median_ms(check, ids), _median_ms(check, ids * 5)
    for user_id in ids[:50]:
        for _ in range(9):
            caller.log_in(phone(user_id))
    return {
        "Check": checks,
        "Check that also marks the user online": first_checks,
        "Kick a user with 10 sessions": _median_ms(
            lambda user_id: caller.call("POST", f"/admin/api/users/{user_id}/kick", key), ids[:50]
        ),
        "Search by whole phone": _median_ms(search, map(phone, ids[:50])),
        "Search by id": _median_ms(search, ids[:50]),
        "Search by a phone's first nine digits": _median_ms(
            search, (phone(each)[:9] for each in ids[:50])
        ),
        "Search by a phone's last four digits": _median_ms(
            search, (phone(each)[-4:] for each in ids[:50])
        ),
        "Search by part of a nickname": _median_ms(
            search, ["abc12", "fe0d1", "beef", "a1b2c", "dada"]
        ),
    }


def _pages(url: str, caller: Caller, mariadb: databases.MariaDB, size: int) -> dict[str, str]:
    """Time the admin's pages. The filters match few users, so each reads a whole table."""
    mariadb.query(
        "USE hmdp",
        "UPDATE tb_user SET create_time = '2020-01-01' WHERE id % 10000",
        "INSERT IGNORE INTO hmdp_activity (user_id, at) SELECT id, 1600000000 FROM tb_user",
        "INSERT IGNORE INTO hmdp_standing (user_id, is_admin, demotions, banned, deleted, "
        "profile_edited, generation) SELECT id, id = 2, 0, id > 2, 0, 0, 0 FROM tb_user "
        "WHERE id % 10000 = 2",
    )
    headers = {"Authorization": caller.log_in(phone(2))}

    def show(path: str) -> None:
        requests.get(f"{url}/admin{path}", headers=headers, timeout=30).raise_for_status()

    paths = {
        "`/admin`, which counts the users": "",
        "The users' table": "/users",
        "The table, filtered by state": "/users?state=banned",
        "The table, filtered by when they joined": "/users?joined=7",
        "The table, filtered by when they were last seen": "/users?seen=7",
        "One user's page": f"/users/{size // 2}",
    }
    return {name: _median_ms(show, [path] * 7) for name, path in paths.items()}


def _median_ms(action: Callable[[Any], object], inputs: Iterable[Any]) -> str:
    timings = []
    for each in inputs:
        started = time.perf_counter()
        action(each)
        timings.append(time.perf_counter() - started)
    return f"{median(timings) * 1000:.2f} ms"


def _audit(folder: Path, settings: dict[str, Any]) -> dict[str, str]:
    seconds, memory = timed_hmdp(folder, settings, "keys", "audit")
    return {
        "`keys audit` of as many keys: time": f"{seconds:.1f} s",
        "`keys audit`: peak memory": f"{memory:.0f} MiB",
    }
