"""Our own connections to the database. An application's queries never pass through them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

from sqlalchemy import (
    URL,
    Connection,
    Executable,
    NullPool,
    QueuePool,
    Row,
    Select,
    create_engine,
    event,
    exc,
    make_url,
)
from sqlalchemy.orm import InstrumentedAttribute, Session

from hmdp.core.background import after_fork
from hmdp.core.db.failures import as_failures, reading
from hmdp.core.db.orm import Engines, orm
from hmdp.core.db.pool import ServerPool, close_if_quiet, close_late_returns, ping_after_pauses
from hmdp.core.db.timeouts import TIMEOUT, pause_after_timeouts, stop_abandoned_queries
from hmdp.core.errors import CommitInDoubt, Unavailable
from hmdp.core.settings import SettingsError

Transaction = Connection
Record = Row[*tuple[Any, ...]]  # a row that was read, with an attribute for each column
MYSQL = ("mysql", "mariadb")
_Writer = TypeVar("_Writer", Connection, Session)
_PAGE_SIZE = 500
_SCAN_POOL = {"pool_size": 2, "max_overflow": 0, "pool_timeout": 1}  # whole seconds only
# A second connection would be a second database, so threads take turns at one. Under the usual
# URL, Flask-SQLAlchemy would let them all use it at once.
_IN_MEMORY = {
    "url": "sqlite:///file:/hmdp?mode=memory&uri=true",
    "poolclass": QueuePool,
    "pool_size": 1,
    "max_overflow": 0,
}
_STRAY_AT = re.compile(
    r"\w[\w+]*://[^:/]*:[^@]*@"  # up to the "@" that should end the password
    r"(?![^@/?]*(/[^@?]*)?\?[a-z_]{4,}=)"  # an option's value may hold another
    r"([^/]*@|.*@[^@?]*/)"  # another, with the real host after it
)


class Database:
    """One application's connections. A database error in any of its methods becomes a `Failure`."""

    session = orm.session  # only in a request or a command, since it needs an application context

    def __init__(self, url: str, instance_path: str) -> None:
        self._sqlite_writer = RLock()
        try:
            self._url = _parse(url or "sqlite:///hmdp.db")
            self.engines = _make_engines(self._url, str(Path(instance_path).resolve()))
        except (exc.ArgumentError, ValueError):
            raise SettingsError(
                "Bad setting DATABASE_URL: write it as mysql+pymysql://user:password@host/database "
                "or postgresql+psycopg://user:password@host/database, and percent-encode the "
                "password."
            ) from None
        except ModuleNotFoundError as error:
            scheme, extra = "mysql+pymysql", "mysql"
            if self._url.get_backend_name() == "postgresql":
                scheme, extra = "postgresql+psycopg", "postgres"
            raise SettingsError(
                f"DATABASE_URL needs the driver {error.name}. A URL that begins with {scheme}:// "
                f'works with the extra hmdp[{extra}]. In the hmdp folder: pip install ".[{extra}]"'
            ) from None
        self.engine = self.engines[None]
        # Reading a whole table has its own small pool, so that a timeout there fails no login.
        self.scan_engine = self.engines.get("scans", self.engine)
        after_fork(self, Database._leave_connections_to_the_parent)

    @property
    def url_for_others(self) -> str:
        """The URL for the host's own SQLAlchemy, without our short read timeout."""
        is_a_file = self.engine.name == "sqlite" and not _is_in_memory(self._url)
        url = self.engine.url if is_a_file else self._url  # the engine's has the whole path
        return url.difference_update_query(["read_timeout"]).render_as_string(False)

    def read(
        self, query: Executable, values: dict[str, Any] | None = None, *, scan: bool = False
    ) -> Sequence[Record]:
        """Return all of the query's rows. Pass `scan` if it may read a whole table."""

        def read() -> Sequence[Record]:
            with (self.scan_engine if scan else self.engine).connect() as connection:
                return connection.execute(query, values).all()

        return reading(read)

    def first(self, query: Executable, values: dict[str, Any] | None = None) -> Record | None:
        return next(iter(self.read(query, values)), None)

    def scalar(self, query: Executable) -> Any | None:
        return row[0] if (row := self.first(query)) else None

    def pages(
        self, query: Select[Any], by: InstrumentedAttribute[int], *, descending: bool = False
    ) -> Iterator[Sequence[Record]]:
        """Yield the rows a page at a time, in the order of a unique column."""
        rest = query = query.order_by(by.desc() if descending else by).limit(_PAGE_SIZE)
        while rows := self.read(rest):
            yield rows
            if len(rows) < _PAGE_SIZE:
                return
            last = getattr(rows[-1], by.key)
            rest = query.where(by < last if descending else by > last)

    def write(self, statement: Executable) -> int:
        """Run one statement in a transaction of its own, and return how many rows it matched."""
        with self.transaction() as tx:
            return tx.execute(statement).rowcount

    def transaction(self) -> AbstractContextManager[Transaction]:
        """Commit when the block ends, and roll back if it raises."""
        return self._committing(self.engine.connect)

    @contextmanager
    def session_transaction(self) -> Iterator[Transaction]:
        """Like `transaction`, but the changes made through `session` are part of it."""
        with self._committing(self.session) as session:
            session.begin()  # raises inside another such block
            yield session.connection()
            session.flush()  # fail here if possible, since a failed COMMIT is in doubt

    def connection_without_timeout(self) -> Connection:
        """Connect for work that may take hours, such as a migration."""
        if self.engine.name == "sqlite":
            return self.engine.connect()
        url = self.engine.url.difference_update_query(["read_timeout"])
        options = {"isolation_level": "READ COMMITTED", "hide_parameters": True}
        return create_engine(url, poolclass=NullPool, **options).connect()

    def close_spare_connections(self) -> None:
        """After a burst of requests, go back to the one connection that an idle worker needs."""
        for name, engine in self.engines.items():
            close_if_quiet(engine, allowed=0 if name == "scans" else 1)

    def close(self) -> None:
        """Close the idle connections. The next query opens another."""
        if not _is_in_memory(self._url):  # in memory, closing it would delete the database
            for engine in self.engines.values():
                engine.dispose()

    @contextmanager
    def _committing(self, connect: Callable[[], _Writer]) -> Iterator[_Writer]:
        with self._turn_to_write(), as_failures(), connect() as writer:
            yield writer
            try:
                with as_failures():
                    writer.commit()
            except Unavailable as failure:
                if self.engine.name == "sqlite":
                    raise
                raise CommitInDoubt("in_doubt") from failure.__cause__

    def _leave_connections_to_the_parent(self) -> None:
        self._sqlite_writer = RLock()
        if not _is_in_memory(self._url):
            for engine in self.engines.values():
                engine.dispose(close=False)

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Make SQLite's writers queue for a lock. SQLite itself would let them sleep and retry."""
        if self.engine.name != "sqlite":
            yield
        elif self._sqlite_writer.acquire(timeout=TIMEOUT):
            try:
                yield
            finally:
                self._sqlite_writer.release()
        else:
            raise Unavailable("busy", retry_after=1)


def _parse(written: str) -> URL:
    if _STRAY_AT.match(written):
        # The rest of the password would be taken for the host, and shown in error messages.
        raise SettingsError(
            "Bad setting DATABASE_URL: percent-encode the password. Write @ as %40, and % as %25."
        )
    url = make_url(written)
    if url.get_backend_name() == "sqlite" and url.query.get("uri") and not _is_in_memory(url):
        # Flask-SQLAlchemy cuts off five characters for "file:", even where that is missing.
        return url.set(database="file:" + str(url.database).removeprefix("file:"))
    return url


def _is_in_memory(url: URL) -> bool:
    return url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:")


def _make_engines(url: URL, instance_path: str) -> Engines:
    # Hide the parameters from error messages, because they hold phones and password hashes.
    options: dict[str, Any] = {"url": _with_defaults(url), "hide_parameters": True}
    options["pool_reset_on_return"] = None  # closing a Connection rolls back, if there is need
    if url.get_backend_name() == "sqlite":
        options["connect_args"] = {"timeout": 10, "check_same_thread": False}
    else:
        options |= {"poolclass": ServerPool, "pool_use_lifo": True}
        options |= {"pool_recycle": 7200, "pool_size": 8}
        # A login reads the account twice, and the second read must see any commit in between.
        options |= {"isolation_level": "READ COMMITTED", "pool_timeout": TIMEOUT}
    binds: dict[str | None, dict[str, Any]] = {None: options | _IN_MEMORY}
    if not _is_in_memory(url):
        binds = {None: options, "scans": options | _SCAN_POOL}
    engines = orm.make_engines(binds, instance_path)
    for name, engine in engines.items():
        if engine.name == "sqlite":
            event.listen(engine, "connect", _set_up_sqlite)
        else:
            pause_after_timeouts(engine)
            ping_after_pauses(engine)
            close_late_returns(engine)
        if name == "scans" and engine.name in MYSQL:
            stop_abandoned_queries(engine)
    return engines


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
    connection.execute("PRAGMA foreign_keys=ON")  # so that a host's foreign keys are enforced
