"""The slow work that `loads` runs beside the checks. Each starts a server of its own."""

import socket
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import pymysql

from bench.tools import NO_LIMITS, Caller, add_users, hmdp, phone
from tests import databases, servers
from tests.relay import Relay
from tests.support import MockService


@dataclass
class Stage:
    """What a scenario works with. `loads` holds each action, and how often a second to start it."""

    folder: Path
    redis: servers.Redis
    mariadb: databases.MariaDB
    running: ExitStack
    loads: dict[str, tuple[float, Callable[[], object]]] = field(default_factory=dict)

    def serve(self, *, application: str = "", **settings: Any) -> None:
        self.settings = {"REDIS_URL": self.redis.url, **NO_LIMITS, **settings}
        hmdp(self.folder, self.settings, "db", "upgrade")
        server = servers.serve(self.folder, application=application, **self.settings)
        self.server = self.running.enter_context(server)
        self.caller = Caller(self.server.url, self.redis.client)
        self.tokens = [self.caller.log_in(phone(number)) for number in range(1, 11)]

    def add_logins(self) -> None:
        numbers = count(2_000_000)
        self.loads["logins"] = 4, lambda: self.caller.log_in(phone(next(numbers)))


def no_load(stage: Stage) -> None:
    """None"""
    stage.serve()


def late_database(stage: Stage) -> None:
    """Four logins a second, with MariaDB's replies 100 ms late"""
    network = stage.running.enter_context(Relay(stage.mariadb.port))
    stage.serve(DATABASE_URL=network.in_place_of_the_server(stage.mariadb.new_database()))
    network.delay = 0.1
    stage.add_logins()


def locked_tables(stage: Stage) -> None:
    """Four logins a second, with the tables locked as by `mysqldump`"""
    stage.serve(DATABASE_URL=stage.mariadb.new_database())
    tables = [name for (name,) in stage.mariadb.query("SHOW TABLES FROM hmdp")]
    dump = pymysql.connect(host="127.0.0.1", port=stage.mariadb.port, user="root", database="hmdp")
    stage.running.enter_context(dump)
    dump.query("LOCK TABLES " + ", ".join(f"{table} READ LOCAL" for table in tables))
    stage.add_logins()


def frozen_database(stage: Stage) -> None:
    """Four logins a second, with MariaDB frozen"""
    stage.serve(DATABASE_URL=stage.mariadb.new_database())
    stage.mariadb.freeze()
    stage.running.callback(stage.mariadb.thaw)
    stage.add_logins()


def locked_sqlite(stage: Stage) -> None:
    """Four logins a second, with SQLite locked"""
    stage.serve()
    other = stage.running.enter_context(closing(sqlite3.connect(stage.folder / "instance/hmdp.db")))
    other.execute("BEGIN EXCLUSIVE")
    stage.add_logins()


def hung_provider(stage: Stage) -> None:
    """Ten sends a second to a hung SMS provider, and a hundred passwords a second"""
    provider = stage.running.enter_context(MockService())
    webhook = {"SMS_WEBHOOK_URL": provider.url, "SMS_WEBHOOK_SECRET": "x" * 32}
    stage.serve(SMS_PROVIDERS="webhook", **webhook)
    provider.hang()
    numbers, call = count(2_000_000), stage.caller.call

    def guess() -> None:
        call("POST", "/user/login", body={"phone": phone(next(numbers)), "password": "a guess"})

    stage.loads["sends"] = 10, lambda: call("POST", f"/user/code?phone={phone(next(numbers))}")
    stage.loads["passwords"] = 100, guess


def admin_searches(stage: Stage) -> None:
    """Three searches by nickname a second among a million users, and four logins"""
    stage.serve(DATABASE_URL=stage.mariadb.new_database())
    add_users(stage.mariadb, 11, 1_000_000)
    key = "Bearer " + hmdp(stage.folder, stage.settings, "services", "add", "bench").strip()
    stage.loads["searches"] = 3, lambda: stage.caller.call("GET", "/admin/api/users?q=beef", key)
    stage.add_logins()


def slow_route(stage: Stage) -> None:
    """An application's own route of 2 s, three times a second"""
    stage.serve(application="bench.slow_shop", INSTANCE_PATH=stage.folder / "instance")
    stage.loads["requests"] = 3, lambda: stage.caller.call("GET", "/report", stage.tokens[0])


def stalled_uploads(stage: Stage) -> None:
    """Twenty stalled uploads, with no proxy in front"""
    stage.serve()
    for _ in range(20):
        upload = socket.create_connection(("127.0.0.1", stage.server.port))
        stage.running.enter_context(upload).sendall(
            b"POST /user/login HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Content-Length: 60\r\n\r\n{"
        )


SCENARIOS = (
    no_load, late_database, locked_tables, frozen_database, locked_sqlite,
    hung_provider, admin_searches, slow_route, stalled_uploads,
)  # fmt: skip
