"""What the benchmarks share."""

import json
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import click
import psutil
import redis
import urllib3

from hmdp.accounts.phone_tails import NEWEST
from tests import databases, servers

HERE = Path(__file__).parent
NO_LIMITS = dict.fromkeys(("LIMIT_SEND_PHONE", "LIMIT_SEND_SITE"), "1000000/day") | {
    "CODE_COOLDOWN": 0
}
_USERS = """INSERT INTO tb_user (id, phone, nick_name)
SELECT seq, concat('138', lpad(seq, 8, '0')), concat('user_', left(md5(seq), 10))
FROM seq_{}_to_{}"""
_A_SIGN_OF_USE = """INSERT INTO hmdp_audit (at, user_id, action, actor, detail, address)
VALUES (unix_timestamp(), 1, 'login', 'user:1', '', '')"""


class Target(NamedTuple):
    url: str
    headers: dict[str, str]


def wrk(target: Target, seconds: int, connections: int = 16) -> dict[str, Any]:
    """Requests a second, and p99 in ms. Fails on any answer that is not 2xx."""
    # wrk counts only statuses from 400 up as errors, so a redirect is ruled out here.
    status = urllib3.request("GET", target.url, headers=target.headers, redirect=False).status
    headers = [word for header in target.headers.items() for word in ("-H", ": ".join(header))]
    result = _wrk(seconds, connections, "-s", HERE / "report.lua", *headers, target.url)
    if status != 200:
        raise click.ClickException(f"{target.url}: status {status}")
    return result


def wrk_new_phones(url: str, first: int) -> float:
    """Requests a second, for the phones after `phone(first)`. Fails on any refusal."""
    with NamedTemporaryFile("w", suffix=".lua") as script:
        script.writelines((HERE / name).read_text() for name in ("new_phones.lua", "report.lua"))
        script.flush()
        return float(_wrk(1, 16, "-s", script.name, url, "--", str(first))["rate"])


def _wrk(seconds: int, connections: int, *arguments: str | Path) -> dict[str, Any]:
    # wrk counts an answer slower than its timeout as an error. Those belong in the p99 instead.
    options = f"-t1 -c{connections} -d{seconds}s --timeout {seconds + 1}s"
    output = subprocess.check_output(
        [servers.program("wrk"), *options.split(), *arguments], text=True
    )
    result: dict[str, Any] = json.loads(output.splitlines()[-1])
    if result["errors"] or "refused:" in output:
        raise click.ClickException(output[:1000])
    return result


def granian(
    folder: Path, peer: str, variables: dict[str, str], threads: int = 2
) -> servers.Process:
    port = servers.free_port()
    options = f"--interface wsgi --port {port} --blocking-threads {threads} --backpressure 1024"
    command = [sys.executable, "-m", "granian", *options.split(), f"bench.peers.{peer}:app"]
    return servers.WebServer(command, folder, port, servers.environment({}) | variables)


class Refused(click.ClickException):
    def __init__(self, request: str, code: str) -> None:
        super().__init__(f"{request}: {code}")
        self.code = code


class Caller:
    """Calls hmdp over HTTP, and raises on any refusal."""

    def __init__(self, url: str, store: redis.Redis) -> None:
        self._url = url
        self._store = store
        self._http = urllib3.PoolManager(maxsize=256, retries=False, timeout=30)

    def call(self, method: str, path: str, token: str = "", body: Any = None) -> Any:
        agent = "Mozilla/5.0 (iPhone) MicroMessenger/8.0"
        headers = {"Authorization": token, "User-Agent": agent}
        answer = self._http.request(method, self._url + path, json=body, headers=headers).json()
        if not answer["success"]:
            raise Refused(f"{method} {path}", answer["errorCode"])
        return answer.get("data")

    def log_in(self, phone: str) -> str:
        self.call("POST", f"/user/code?phone={phone}")
        code = self._store.get(f"login:code:{phone}")
        return str(self.call("POST", "/user/login", body={"phone": phone, "code": code}))


def phone(number: int) -> str:
    return f"138{number:08d}"


def add_users(mariadb: databases.MariaDB, first: int, last: int) -> None:
    """With those ids and their `phone`. Waits until a running server has indexed them."""
    mariadb.query("USE hmdp", _USERS.format(first, last), _A_SIGN_OF_USE)
    is_indexed = f"SELECT 1 FROM hmdp.hmdp_site WHERE tails_up_to >= {last - NEWEST}"
    servers.eventually(lambda: last <= NEWEST or mariadb.query(is_indexed), 600)


def hmdp(folder: Path, settings: dict[str, Any], *arguments: str) -> str:
    command, env = [*servers.HMDP, *arguments], servers.environment(settings)
    return subprocess.check_output(command, cwd=folder, env=env, text=True, stderr=subprocess.PIPE)


def timed_hmdp(folder: Path, settings: dict[str, Any], *arguments: str) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in MiB, sampled every 50 ms."""
    command, env, peak = [*servers.HMDP, *arguments], servers.environment(settings), 0
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    # The kernel's own peak would count this process's memory, which the child has until it execs.
    process = psutil.Popen(command, cwd=folder, env=env, stdout=quiet, stderr=quiet)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    if process.returncode:
        raise click.ClickException(f"{' '.join(arguments)} failed")
    return time.perf_counter() - started, peak / 2**20


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    click.echo()
    for row in (header, ["---"] * len(header), *rows):
        click.echo(f"| {' | '.join(map(str, row))} |")
