"""Our own connections to the database. An application's queries never pass through them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

from sqlalchemy import URL, Connection, Engine, QueuePool, Row, create_engine, event, exc, make_url

from hmdp.core.background import after_fork
from hmdp.core.db.failures import as_failures
from hmdp.core.db.timeouts import TIMEOUT, pause_after_timeouts, stop_abandoned_queries
from hmdp.core.errors import CommitInDoubt, Unavailable
from hmdp.core.settings import SettingsError

Transaction = Connection
Record = Row[Any]  # a row that was read, with an attribute for each column
MYSQL = ("mysql", "mariadb")
_IN_MEMORY = (None, "", ":memory:")
_STRAY_AT = re.compile(
    r"\w[\w+]*://[^:/]*:[^@]*@"  # up to the "@" that should end the password
    r"(?![^@/?]*(/[^@?]*)?\?[a-z_]{4,}=)"  # an option's value may hold another
    r"([^/]*@|.*@[^@?]*/)"  # another, with the real host after it
)


class Database:
    """Whatever goes wrong inside `reading` or `transaction` becomes a `Failure`."""

    def __init__(self, url: str, instance_folder: Path) -> None:
        self._sqlite_writer = RLock()
        try:
            self.url = _parse(url or "sqlite:///hmdp.db", instance_folder)
            self.engine = _engine(self.url)
            self._scan_engine = _scan_engine(self.url) or self.engine
        except (exc.ArgumentError, ValueError):
            raise SettingsError(
                "Bad setting DATABASE_URL: write it as mysql+pymysql://user:password@host/database "
                "or postgresql+psycopg://user:password@host/database, and percent-encode the "
                "password."
            ) from None
        except ModuleNotFoundError as error:
            scheme, extra = "mysql+pymysql", "mysql"
            if self.url.get_backend_name() == "postgresql":
                scheme, extra = "postgresql+psycopg", "postgres"
            raise SettingsError(
                f"DATABASE_URL needs the driver {error.name}. A URL that begins with {scheme}:// "
                f'works with the extra hmdp[{extra}]. In the hmdp folder: pip install ".[{extra}]"'
            ) from None
        after_fork(self, Database._leave_connections_to_the_parent)

    @property
    def url_for_others(self) -> str:
        """The same database, without the timeout that only our short queries can live with."""
        return self.url.difference_update_query(["read_timeout"]).render_as_string(False)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with as_failures(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def scanning(self) -> Iterator[Connection]:
        """For reading a whole table. One that times out disturbs no other connection."""
        with as_failures(), self._scan_engine.connect() as connection:
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Commits when the block ends, and rolls back if it raises."""
        with self._turn_to_write(), as_failures(), self.engine.connect() as connection:
            yield connection
            try:
                with as_failures():
                    connection.commit()
            except Unavailable as failure:
                if self.engine.name == "sqlite":
                    raise
                raise CommitInDoubt("in_doubt") from failure.__cause__

    def close(self) -> None:
        self.engine.dispose()
        self._scan_engine.dispose()

    def _leave_connections_to_the_parent(self) -> None:
        self._sqlite_writer = RLock()
        if self._scan_engine is not self.engine:  # or the connection is the database, in memory
            self.engine.dispose(close=False)
            self._scan_engine.dispose(close=False)

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """SQLite has one writer at a time, and would let the others sleep and retry."""
        if self.engine.name != "sqlite":
            yield
        elif self._sqlite_writer.acquire(timeout=TIMEOUT):
            try:
                yield
            finally:
                self._sqlite_writer.release()
        else:
            raise Unavailable("busy", retry_after=1)


def _parse(written: str, instance_folder: Path) -> URL:
    if _STRAY_AT.match(written):
        # The rest of the password would be taken for the host, and shown in error messages.
        raise SettingsError(
            "Bad setting DATABASE_URL: percent-encode the password. Write @ as %40, and % as %25."
        )
    url = make_url(written)
    if url.get_backend_name() != "sqlite" or url.database in _IN_MEMORY:
        return url
    # A relative file is in the instance folder, as it is for Flask-SQLAlchemy.
    scheme = "file:" if url.query.get("uri") else ""
    file = Path(str(url.database).removeprefix(scheme))
    if not file.is_absolute():
        instance_folder.mkdir(parents=True, exist_ok=True)
    return url.set(database=f"{scheme}{instance_folder.resolve() / file}")


def _engine(url: URL, **pool: Any) -> Engine:
    # Parameters hold phones and password hashes, and would be quoted in error messages.
    options: dict[str, Any] = {"hide_parameters": True}
    if url.get_backend_name() == "sqlite":
        options["connect_args"] = {"timeout": 10, "check_same_thread": False}
        if url.database in _IN_MEMORY:
            # A second connection would be a second database, so threads take turns at one.
            options |= {"poolclass": QueuePool, "pool_size": 1, "max_overflow": 0}
        engine = create_engine(url, **options | pool)
        event.listen(engine, "connect", _set_up_sqlite)
        return engine
    options |= {"pool_pre_ping": True, "pool_recycle": 7200, "pool_size": 8}
    # A login's second look at the account must see what was committed meanwhile.
    options |= {"isolation_level": "READ COMMITTED", "pool_timeout": TIMEOUT}
    engine = create_engine(_with_defaults(url), **options | pool)
    pause_after_timeouts(engine)
    return engine


def _scan_engine(url: URL) -> Engine | None:
    if url.get_backend_name() == "sqlite" and url.database in _IN_MEMORY:
        return None
    engine = _engine(url, pool_size=2, max_overflow=0, pool_timeout=0.5)
    if engine.name in MYSQL:
        stop_abandoned_queries(engine)
    return engine


def _with_defaults(url: URL) -> URL:
    if url.get_backend_name() in MYSQL:
        defaults = {"charset": "utf8mb4", "read_timeout": str(TIMEOUT)}
    elif url.get_backend_name() == "postgresql" and url.get_driver_name().startswith("psycopg"):
        defaults = {"client_encoding": "utf8"}
    else:
        return url
    return url.set(query={**defaults, "connect_timeout": str(TIMEOUT), **url.query})


def _set_up_sqlite(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA synchronous=NORMAL")  # safe with WAL, and far faster
    connection.execute("PRAGMA foreign_keys=ON")  # so that an application's hold when we delete
