"""How long a check takes while something else is slow."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, product
from pathlib import Path
from statistics import median, quantiles

import click

from bench.scenarios import SCENARIOS, Stage
from bench.tools import Caller, Refused, Target, phone, print_table, wrk
from tests import databases, servers
from tests.relay import Relay

_BY_NAME = {scenario.__name__: scenario for scenario in SCENARIOS}
Timed = tuple[str, float]  # the outcome, and the seconds from when the action was due


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_BY_NAME)))
@click.option("--seconds", default=40, type=click.IntRange(2, 600))
@click.pass_obj
def loads(folder: Path, names: tuple[str, ...], seconds: int) -> None:
    """Ten checks a second on one worker, beside each kind of slow work."""
    rows = []
    with servers.Redis(folder) as redis, databases.MariaDB(folder / "db") as mariadb:
        for name in names or _BY_NAME:
            redis.client.flushall()
            (folder / name).mkdir()
            with ExitStack() as running:
                stage = Stage(folder / name, redis, mariadb, running)
                _BY_NAME[name](stage)
                rows.append((_BY_NAME[name].__doc__, *_measure(stage, seconds)))
    print_table(("Load", "Median, ms", "p95, ms", "Slowest, ms", "What became of the load"), rows)


def _measure(stage: Stage, seconds: int) -> list[str]:
    checks = cycle(product(stage.tokens, ("/auth/verify", "/user/me")))

    def check() -> None:
        token, path = next(checks)
        stage.caller.call("GET", path, token)

    results = _run(stage.loads | {"checks": (10, check)}, seconds)
    outcomes, waits = zip(*results.pop("checks"), strict=True)
    if set(outcomes) != {"ok"}:
        raise click.ClickException(f"Checks failed: {Counter(outcomes)}")
    figures = median(waits), quantiles(waits, n=20)[-1], max(waits)
    fates = "; ".join(f"{name}: {_summary(timed)}" for name, timed in results.items())
    return [*(f"{figure * 1000:.0f}" for figure in figures), fates]


def _run(
    actions: dict[str, tuple[float, Callable[[], object]]], seconds: int
) -> dict[str, list[Timed]]:
    """Starts each action on time, whether or not the earlier ones have finished."""
    plan = [
        (n / rate, name) for name, (rate, _) in actions.items() for n in range(int(rate * seconds))
    ]
    started: dict[str, list[Future[Timed]]] = {name: [] for name in actions}
    with ThreadPoolExecutor(1000) as threads:
        start = time.perf_counter()
        for offset, name in sorted(plan):
            time.sleep(max(0, start + offset - time.perf_counter()))
            started[name].append(threads.submit(_timed, actions[name][1], start + offset))
    return {name: [each.result() for each in futures] for name, futures in started.items()}


def _timed(action: Callable[[], object], due: float) -> Timed:
    try:
        action()
    except Refused as refusal:
        return refusal.code, time.perf_counter() - due
    return "ok", time.perf_counter() - due


def _summary(timed: list[Timed]) -> str:
    return ", ".join(
        f"{times:,} `{outcome}` in {median(s for o, s in timed if o == outcome):.1f} s"
        for outcome, times in Counter(outcome for outcome, _ in timed).most_common()
    )


@click.command()
@click.pass_obj
def distance(folder: Path) -> None:
    """Checks a second on one worker, with Redis 20 ms away."""
    with (
        servers.Redis(folder) as redis,
        Relay(redis.port, delay=0.02) as network,
        servers.serve(folder, REDIS_URL=network.in_place_of_the_server(redis.url)) as server,
    ):
        headers = {"Authorization": Caller(server.url, redis.client).log_in(phone(1))}
        rows = []
        for path in ("/user/me", "/auth/verify"):
            target = Target(server.url + path, headers)
            rates = (median(wrk(target, 2, c)["rate"] for _ in range(5)) for c in (16, 32, 64))
            rows.append((f"`{path}`", *(f"{rate:,.0f}" for rate in rates)))
    print_table(("Checks/s", "16 connections", "32 connections", "64 connections"), rows)
