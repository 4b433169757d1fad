"""Turn a database error into an outage (503), or a fault that no retry will cure (500)."""

import logging
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy import exc

from hmdp.core.background import unless_muted
from hmdp.core.errors import Conflict, Failure, InternalError, Unavailable
from hmdp.core.user_text import describe

log = logging.getLogger(__name__)
log.addFilter(unless_muted)
Rows = TypeVar("Rows")
DATABASE_ERRORS = (exc.DBAPIError, exc.TimeoutError)
_ALWAYS_PERMANENT = (exc.IntegrityError, exc.DataError, exc.ProgrammingError, exc.NotSupportedError)
# PyMySQL raises OperationalError for most faults, so the error number has to decide.
_MYSQL_TEXT_DOES_NOT_FIT = (1267, 1270, 1271, 3854, 3988)  # a character outside the column's set
_MYSQL_PERMANENT = (
    *_MYSQL_TEXT_DOES_NOT_FIT,
    *(1044, 1045, 1049, 1142, 1143, 1227, 1698),  # a wrong login or database, a missing privilege
    *(1054, 1136, 1292, 1364, 3105),  # a column that is missing, required, or of another type
    *(1305, 1356, 1442, 1449, 1644, 3819, 4025),  # a trigger, view or constraint says no
)
_MYSQL_FULL = (1040, 1203, 1226)  # the server's limit on connections, or our user's
# A refused connection has no SQLSTATE in psycopg, only the server's words.
_POSTGRES_FULL = re.compile("FATAL: .*(too many (clients|connections)|connection slots)")
_POSTGRES_WRONG_LOGIN = re.compile("FATAL: .*(does not exist|authentication failed|pg_hba.conf)")


def is_permanent(error: Exception) -> bool:
    """Return whether a running server refused the statement or our login."""
    cause = getattr(error, "orig", None)
    if isinstance(error, _ALWAYS_PERMANENT):
        return True
    if isinstance(cause, sqlite3.Error):
        return getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    is_wrong_login = bool(_POSTGRES_WRONG_LOGIN.search(str(cause)))
    return is_wrong_login or _mysql_number(error) in _MYSQL_PERMANENT


def is_full(error: Exception) -> bool:
    """Return whether the server refused a connection because it has too many."""
    return _mysql_number(error) in _MYSQL_FULL or bool(_POSTGRES_FULL.search(str(error)))


def is_unfit_text(error: Exception) -> bool:
    """Return whether a value was too long for its column, or outside its character set."""
    return isinstance(error, exc.DataError) or _mysql_number(error) in _MYSQL_TEXT_DOES_NOT_FIT


def _mysql_number(error: Exception) -> object:
    return next(iter(getattr(error, "orig", error).args), None)


def _failure_for(error: Exception) -> Failure:
    if isinstance(error, exc.TimeoutError):  # every connection of the pool is in use
        return Unavailable("busy", retry_after=1)
    if isinstance(error, exc.IntegrityError):  # often expected, as when a phone is taken
        log.warning("A constraint in the database refused a change: %s", describe(error))
        return Conflict("database_refused")
    log.error("The database failed: %s", describe(error))
    return InternalError("database_refused") if is_permanent(error) else Unavailable()


def reading(read: Callable[[], Rows]) -> Rows:
    """Call `read`, and once more if the server had closed its connection."""
    with as_failures():
        try:
            return read()
        except exc.DBAPIError as error:
            if not error.connection_invalidated or has_timed_out(error.orig):
                raise
        return read()


def has_timed_out(error: BaseException | None) -> bool:
    return isinstance(error and error.__context__, TimeoutError)


@contextmanager
def as_failures() -> Iterator[None]:
    try:
        yield
    except DATABASE_ERRORS as error:
        raise _failure_for(error) from error
