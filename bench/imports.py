"""`users import`, of a file as Excel saves it, and `users export`."""

import time
from itertools import product
from pathlib import Path

import bcrypt
import click
from sqlalchemy import create_engine, text

from bench.tools import hmdp, phone, print_table, timed_hmdp
from tests import databases

_COPY = """INSERT INTO tb_user (id, phone, nick_name, icon, password)
SELECT id + :more, CAST(phone AS DECIMAL(11)) + :more, nick_name, icon, password
FROM tb_user WHERE id <= :users"""
_COPY_ROLES = """INSERT INTO hmdp_standing
(user_id, roles, banned, is_admin, demotions, deleted, profile_edited, generation)
SELECT user_id + :more, roles, banned, false, 0, false, false, 0
FROM hmdp_standing WHERE user_id <= :users"""


@click.command()
@click.option("--users", default=100_000, type=click.IntRange(1, 1_000_000))
@click.pass_obj
def imports(folder: Path, users: int) -> None:
    """Import files into empty databases. Then export those users, and ten times as many."""
    lines = (f"+86 {phone(number)};会员{number}\r\n" for number in range(users))
    (folder / "plain.csv").write_bytes(("手机号;昵称\r\n" + "".join(lines)).encode("gbk"))
    (folder / "full.csv").write_text(_full_file(users), "utf-8")
    rows = []
    with databases.MariaDB(folder / "my") as mariadb, databases.Postgres(folder / "pg") as postgres:
        for name, new_database in (
            ("SQLite", lambda kind: f"sqlite:///{folder / kind}.db"),
            ("MariaDB", mariadb.new_database),
            ("PostgreSQL", postgres.new_database),
        ):
            plain, full = ({"DATABASE_URL": new_database(kind)} for kind in ("plain", "whole"))
            for settings in (plain, full):
                hmdp(folder, settings, "db", "upgrade")
            figures = [_import(folder, plain, new, "plain.csv") for new in (users, 0)]
            figures += [_import(folder, full, users, "full.csv", "--full"), _export(folder, full)]
            with create_engine(full["DATABASE_URL"]).begin() as connection:
                for copy, statement in product(range(1, 10), (_COPY, _COPY_ROLES)):
                    connection.execute(text(statement), {"more": copy * users, "users": users})
            rows.append((name, *figures, _export(folder, full)))
    header = "Database", "Plain", "The same again", "--full", "Export", "Ten times as many"
    print_table(header, rows)


def _full_file(users: int) -> str:
    """Every user has an id, a picture, a date of their own, a role and a password."""
    hashed = bcrypt.hashpw(b"password", bcrypt.gensalt(10)).decode()
    lines = ["id,phone,nickName,icon,createdAt,banned,roles,passwordHash"]
    for n in range(users):
        created = time.strftime("%Y/%m/%d %H:%M", time.gmtime(1_600_000_000 + n * 100))
        lines.append(f"{n + 1},{phone(n)},会员{n},/{n}.png,{created},{n % 99 == 0},member,{hashed}")
    return "\n".join(lines)


def _import(folder: Path, settings: dict[str, str], new_users: int, *arguments: str) -> str:
    started = time.perf_counter()
    summary = hmdp(folder, settings, "users", "import", *arguments)
    if not summary.startswith(f"Imported: {new_users}."):
        raise click.ClickException(summary)
    return f"{time.perf_counter() - started:.0f} s"


def _export(folder: Path, settings: dict[str, str]) -> str:
    seconds, memory = timed_hmdp(folder, settings, "users", "export", "out.csv", "--passwords")
    return f"{seconds:.0f} s, {memory:.0f} MiB"
