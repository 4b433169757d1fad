"""The session check, beside its peers."""

import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import click
import urllib3

from bench.tools import HERE, Caller, Target, granian, phone, print_table, wrk
from tests import servers

ME, VERIFY = "hmdp `GET /user/me`", "hmdp `/auth/verify`"
BARE, PORT = "bare Flask, no login", "the plain tutorial"
EXTENSIONS, EXPRESS = "Flask-Login + Flask-Session", "express-session + connect-redis"
COMPARED = ((ME, BARE), (ME, PORT), (ME, EXTENSIONS), (ME, EXPRESS), (VERIFY, EXPRESS))


@click.command()
@click.option("--rounds", default=50, type=click.IntRange(1, 500))
@click.option("--seconds", default=1, type=click.IntRange(1, 60))
@click.option("--peer-threads", default=2, help="granian threads of the Flask peers.")
@click.pass_obj
def checks(folder: Path, rounds: int, seconds: int, peer_threads: int) -> None:
    """Session checks a second, beside other stacks."""
    with ExitStack() as running:
        redis = running.enter_context(servers.Redis(folder))
        ours = running.enter_context(servers.serve(folder, REDIS_URL=redis.url))
        token = Caller(ours.url, redis.client).log_in(phone(1))
        session = redis.client.memory_usage(f"login:token:{token}")
        index = redis.client.memory_usage("login:user:1")
        redis.client.hset(
            "login:token:peer", mapping={"id": 1, "nickName": "user_0123456789", "icon": ""}
        )

        def flask_peer(module: str) -> str:
            peer = granian(folder, module, {"REDIS_URL": redis.url}, peer_threads)
            return running.enter_context(peer).url

        targets = {
            ME: Target(f"{ours.url}/user/me", {"Authorization": token}),
            VERIFY: Target(f"{ours.url}/auth/verify", {"Authorization": token}),
            BARE: Target(f"{flask_peer('bare')}/user/me", {}),
            PORT: Target(f"{flask_peer('tutorial')}/user/me", {"Authorization": "peer"}),
            EXTENSIONS: _with_cookie(flask_peer("flask_extensions")),
            EXPRESS: _with_cookie(running.enter_context(_express(folder, redis.url)).url),
        }
        for target in targets.values():
            wrk(target, 2)  # warm up
        with click.progressbar(range(rounds), label="Rounds", file=sys.stderr) as bar:
            results = [{name: wrk(each, seconds) for name, each in targets.items()} for _ in bar]

    rates = {name: [result[name]["rate"] for result in results] for name in targets}
    print_table(
        ("Server", "Requests/s", "Range", "p99, ms"),
        (
            (
                name,
                f"{median(rate):,.0f}",
                f"{min(rate):,.0f}–{max(rate):,.0f}",
                f"{median(result[name]['p99'] for result in results):.1f}",
            )
            for name, rate in rates.items()
        ),
    )
    print_table(
        ("Work", "Beside", "Ratio"),
        ((a, b, f"{median(rates[a]) / median(rates[b]):.2f}×") for a, b in COMPARED),
    )
    click.echo(f"\nMEMORY USAGE: {session} B a session, {session + index} B with its index.")


def _express(folder: Path, redis_url: str) -> servers.Process:
    app, port = shutil.copytree(HERE / "peers/express", folder / "express"), servers.free_port()
    subprocess.run([servers.program("npm"), "install", "--silent"], cwd=app, check=True)
    env = {"REDIS_URL": redis_url, "PORT": str(port), "NODE_ENV": "production"}
    return servers.Process([servers.program("node"), "app.js"], app, port, env)


def _with_cookie(url: str) -> Target:
    cookie = urllib3.request("POST", f"{url}/login").headers["Set-Cookie"].partition(";")[0]
    return Target(f"{url}/user/me", {"Cookie": cookie})
