"""Sending a code and a first login, each beside the plain tutorial in examples/tutorial."""

import sys
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import click

from bench.tools import granian, phone, print_table, wrk_new_phones
from tests import servers

_PHONES_A_ROUND = 10_000
_PUT_CODES = "for _, key in ipairs(ARGV) do redis.call('SET', key, '123456', 'EX', 60) end"


@click.command()
@click.option("--rounds", default=25, type=click.IntRange(1, 200))
@click.pass_obj
def steps(folder: Path, rounds: int) -> None:
    """Sends and first logins a second, on one worker and SQLite, with every limit on."""
    with ExitStack() as running:
        redis = running.enter_context(servers.Redis(folder))
        settings = {"TRUSTED_PROXIES": 1, "LIMIT_SEND_SITE": "1000000/day"}
        ours = running.enter_context(servers.serve(folder, REDIS_URL=redis.url, **settings))
        storage = {"REDIS_URL": redis.url, "DATABASE_URL": f"sqlite:///{folder}/port.db"}
        port = running.enter_context(granian(folder, "tutorial", storage))
        firsts = count(0, _PHONES_A_ROUND)

        def rate(url: str, path: str) -> float:
            first = next(firsts)
            if path == "/user/login":
                _put_codes(redis.client, first)
            return wrk_new_phones(url + path, first)

        rates = {path: list[list[float]]() for path in ("/user/code", "/user/login")}
        with click.progressbar(range(rounds + 1), label="Rounds", file=sys.stderr) as bar:
            for _ in bar:
                for path, pairs in rates.items():
                    pairs.append([rate(server.url, path) for server in (ours, port)])
    rows = []
    for path, (_warm_up, *pairs) in rates.items():
        hmdp, plain = map(median, zip(*pairs, strict=True))
        rows.append((f"`POST {path}`", f"{hmdp:,.0f}", f"{plain:,.0f}", f"{hmdp / plain:.2f}×"))
    print_table(("Requests/s", "hmdp", "The plain tutorial", "Ratio"), rows)


def _put_codes(client: Any, first: int) -> None:
    numbers = range(first, first + _PHONES_A_ROUND // 3)
    client.eval(_PUT_CODES, 0, *(f"login:code:{phone(number)}" for number in numbers))
