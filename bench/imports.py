"""`users import`, of a file as Excel saves it."""

import time
from pathlib import Path

import click

from bench.tools import hmdp, phone, print_table
from tests import databases


@click.command()
@click.option("--users", default=100_000, type=click.IntRange(1, 1_000_000))
@click.pass_obj
def imports(folder: Path, users: int) -> None:
    """Import a file into an empty database, and then the same file again."""
    lines = (f"+86 {phone(number)};会员{number}\r\n" for number in range(users))
    (folder / "users.csv").write_bytes(("手机号;昵称\r\n" + "".join(lines)).encode("gbk"))
    rows = []
    with databases.MariaDB(folder / "db") as mariadb:
        for name, url in (("SQLite", "sqlite:///hmdp.db"), ("MariaDB", mariadb.new_database())):
            settings = {"DATABASE_URL": url}
            hmdp(folder, settings, "db", "upgrade")
            rows.append((name, *(_seconds(folder, settings, new) for new in (users, 0))))
    print_table(("Database", "First run", "The same file again"), rows)


def _seconds(folder: Path, settings: dict[str, str], new_users: int) -> str:
    started = time.perf_counter()
    summary = hmdp(folder, settings, "users", "import", "users.csv")
    if not summary.startswith(f"Imported: {new_users}."):
        raise click.ClickException(summary)
    return f"{time.perf_counter() - started:.0f} s"
