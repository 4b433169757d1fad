"""A long mixed load on two nodes with every add-on, watching memory, rows and connections."""

import random
import re
import secrets
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import psutil
import pyotp
import redis
import requests

from bench.tools import NO_LIMITS, hmdp, phone, print_table
from tests import databases, servers
from tests.factors import Passkey, data_of, second
from tests.oidc import CALLBACK, Tool
from tests.providers import webhook
from tests.support import MockService
from tests.wechat import LOGIN, WeChat

CLIENTS, USERS_EACH = 8, 40
SETTINGS = NO_LIMITS | {
    "PUBLIC_URL": "http://localhost",
    "SMS_RECEIPT_SECRET": "soak",
    "ADMIN_SECOND_FACTOR": True,
    "CHALLENGE": "auto",
    "DORMANT_AFTER": 86400,
    "LIMIT_EXPORT": "1000/minute",
    # Short enough that rows and keys expire many times in a run.
    **dict.fromkeys(("AUDIT_RETENTION", "SESSION_LIFETIME", "SESSION_TTL", "CODE_TTL"), 60),
    "PROFILE_CACHE_TTL": 60,
    "DELIVERY_RETENTION": 600,  # the least that is allowed
}
_GROWING = ("hmdp_audit", "hmdp_ending", "hmdp_oidc_grant")


@click.command()
@click.option("--minutes", default=30, type=click.IntRange(1, 1440))
@click.pass_obj
def soak(folder: Path, minutes: int) -> None:
    """Eight clients log in by every method, browse, edit and log out, on two nodes and MariaDB."""
    with ExitStack() as running:
        start = running.enter_context
        store, mariadb = start(servers.Redis(folder)), start(databases.MariaDB(folder / "db"))
        mock, wechat = start(MockService()), start(WeChat())
        settings = SETTINGS | webhook(mock) | wechat.settings | {"SECRET_KEY": secrets.token_hex()}
        settings |= {"REDIS_URL": store.url, "DATABASE_URL": mariadb.new_database()}
        hmdp(folder, settings, "db", "upgrade")
        options = "--redirect-uri", CALLBACK, "--backchannel-uri", mock.url
        client = hmdp(folder, settings, "oidc", "add", "soak", *options).split()[-2:]
        nodes = [start(servers.serve(folder / name, **settings)) for name in "ab"]
        people = [Person(n, nodes, store.client, wechat, client) for n in range(CLIENTS)]
        started, threads, rows = time.monotonic(), start(ThreadPoolExecutor(CLIENTS)), []
        visits = [threads.submit(each.visit_until, started + minutes * 60) for each in people]
        for minute in range(1, minutes + 1):
            wait(visits, started + minute * 60 - 1 - time.monotonic())
            for each in (mock, wechat):
                each.requests.clear()
            rows.append((minute, *_figures(nodes, store.client, mariadb)))
        for visit in visits:
            visit.result()
        if fault := re.search(r".*(Traceback|ERROR)(?s:.{0,6000})", "".join(n.log for n in nodes)):
            raise click.ClickException(fault[0])
    columns = "Memory of both nodes, MiB", *_GROWING, "Redis keys", "Database connections"
    print_table(("Minute", *columns), rows)
    logins = dict(sum((each.logins for each in people), Counter[str]()))
    click.echo(f"\n{sum(each.requests for each in people):,} requests, none lost. Logins: {logins}")


def _figures(nodes: Sequence[Any], store: redis.Redis, mariadb: databases.MariaDB) -> Iterator[Any]:
    parents = [psutil.Process(node.process.pid) for node in nodes]
    memory = sum(each.memory_info().rss for one in parents for each in (one, *one.children()))
    yield f"{memory / 2**20:.0f}"
    yield from (mariadb.query(f"SELECT count(*) FROM hmdp.{name}")[0][0] for name in _GROWING)
    yield store.dbsize()
    yield len(mariadb.query("SELECT 1 FROM information_schema.processlist WHERE db = 'hmdp'"))


class Person:
    """Sends each request to the other node, and raises on any answer that it does not expect."""

    def __init__(
        self, number: int, nodes: Sequence[Any], store: redis.Redis, wechat: WeChat, client: Any
    ) -> None:
        self.requests, self.logins = 0, Counter[str]()
        self._phones = [phone(number * USERS_EACH + n) for n in range(USERS_EACH)]
        self._nodes, self._store, self._wechat = cycle(nodes), store, wechat
        self._dice, self._http = random.Random(number), requests.Session()
        self._tool = Tool(self, credentials=client)
        self._passkeys: dict[str, Passkey] = {}

    def visit_until(self, end: float) -> None:
        while time.monotonic() < end:
            token = self._log_in(self._dice.choice(self._phones))
            reads = ["/user/me", "/auth/verify"] * 10 + ["/user/sessions", "/user/export"]
            for path in [*reads, f"/user/{self._dice.randrange(1000)}"]:
                data_of(self.get(path, token))
            data_of(self.call("PATCH", "/user/me", token, {"nickName": secrets.token_hex(4)}))
            if self._tool.userinfo(self._tool.log_in(token)).status_code != 200:
                raise click.ClickException("A client's token was refused.")
            if self._dice.random() < 0.8:  # the others are left to expire
                data_of(self.post("/user/logout", token))

    def _log_in(self, number: str) -> str:
        method = ("code", "passkey", "wechat", "totp")[self._phones.index(number) % 4]
        if method == "totp" and self._dice.random() < 0.2:
            self._live_with_an_app(number)
        if method == "wechat":
            codes = self._wechat.codes_of(f"openid-{number}", number)
            token = data_of(self.post(LOGIN, json=codes))
        elif number in self._passkeys:
            token = self._passkeys[number].log_in()
        else:
            token = data_of(self._by_code(number))
            if method == "passkey":
                self._passkeys[number] = Passkey(self).add(token, number)
            method = "code"
        self.logins[method] += 1
        return str(token)

    def _live_with_an_app(self, number: str) -> None:
        """Turn an authenticator app on, log in with it, and delete the account."""
        token = data_of(self._by_code(number))
        app = pyotp.TOTP(
            data_of(self.post("/user/totp", token, {"code": self.code(number)}))["secret"]
        )
        data_of(self.call("PUT", "/user/totp", token, {"totp": app.now()}))
        ticket = self._by_code(number).json["ticket"]
        token = data_of(second(self, ticket, totp=app.at(int(time.time()) + 30)))
        data_of(self.call("DELETE", "/user/me", token, {"code": self.code(number)}))
        self.logins["totp"] += 1

    def _by_code(self, number: str) -> SimpleNamespace:
        return self.post("/user/login", json={"phone": number, "code": self.code(number)})

    def code(self, number: str) -> str:
        data_of(self.post("/user/code", json={"phone": number}))
        return str(self._store.get(f"login:code:{number}"))

    def call(self, method: str, path: str, token: str = "", json: Any = None, **more: Any) -> Any:
        self.requests += 1
        more |= {"headers": {"Authorization": token}, "allow_redirects": False, "timeout": 30}
        answer = self._http.request(method, next(self._nodes).url + path, json=json, **more)
        body = answer.json() if "json" in answer.headers.get("Content-Type", "") else None
        return SimpleNamespace(json=body, status_code=answer.status_code, headers=answer.headers)

    def get(self, *arguments: Any) -> Any:
        return self.call("GET", *arguments)

    def post(self, *arguments: Any, **more: Any) -> Any:
        return self.call("POST", *arguments, **more)
