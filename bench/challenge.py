"""How long the proof of work takes, in the page's own script and in the SDK's solver."""

import time
from pathlib import Path
from statistics import median

import altcha
import click
import psutil

from bench.tools import print_table
from hmdp.client import Client
from tests import servers
from tests.browser import chromium

_SOLVE = """async (challenge) => {
  const { Hmdp } = await import("/client.js");
  const started = performance.now();
  await new Hmdp()._solve(challenge);
  return (performance.now() - started) / 1000;
}"""


def _in_python(challenge: dict[str, object]) -> float:
    started = time.perf_counter()
    altcha.solve_challenge(altcha.Challenge.from_dict(challenge))
    return time.perf_counter() - started


@click.command()
@click.option("--rounds", default=60, type=click.IntRange(1, 1000))
@click.pass_obj
def challenge(folder: Path, rounds: int) -> None:
    """Seconds for each solution, on one core."""
    psutil.Process().cpu_affinity([0])  # Chromium inherits it
    with servers.serve(folder) as server, Client(server.url) as client, chromium() as browser:
        page = browser.new_page()
        page.goto(f"{server.url}/login")
        challenges = [client.challenge() for _ in range(rounds)]
        times = {
            "The page, in Chromium": [page.evaluate(_SOLVE, each) for each in challenges],
            "The SDK": list(map(_in_python, challenges)),
        }
    rows = [(name, f"{median(each):.2f}", f"{max(each):.2f}") for name, each in times.items()]
    print_table(("Solver", "Median, s", "Slowest, s"), rows)
