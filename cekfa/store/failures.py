"""Driver errors, reworded as a cause and a next step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg
import sqlalchemy.exc
from psycopg import errors

from cekfa.core.errors import DatabaseError

_LOST = "Nothing unfinished was kept; run the command again."


@contextmanager
def reworded(diagnose_crash: Callable[[], None]) -> Iterator[None]:
    """When the connection is lost, `diagnose_crash` may raise an error that says why."""
    try:
        yield
    except (sqlalchemy.exc.DBAPIError, psycopg.Error) as error:
        original = getattr(error, "orig", error)
        if _is_lost(original):
            diagnose_crash()
        raise DatabaseError(_explain(original)) from error
    except sqlalchemy.exc.TimeoutError as error:
        raise DatabaseError("Every connection to the database is busy. Try again in a moment.") from error


def connection_failure(url: str, error: psycopg.Error) -> DatabaseError:
    cause = _first_line(error).rpartition("failed: ")[2].removeprefix("FATAL:").strip()
    if "password" in cause:
        step = "Check the user and password; in a URL, write % as %25."
    elif "does not exist" in cause:
        step = "Create it, or correct the URL."
    else:
        step = "Check that the server is running and that --db or CEKFA_DATABASE_URL is right."
    return DatabaseError(f"Cannot connect to {url}: {cause}.\n{step}")


def _explain(error: BaseException) -> str:
    cause = _first_line(error)
    if isinstance(error, errors.DiskFull):
        return "The database's disk is full. Nothing unfinished was kept; free some space and try again."
    if isinstance(error, errors.InsufficientPrivilege | errors.ReadOnlySqlTransaction):
        return (
            f"The database refused: {cause}.\n"
            "Connect as the database's owner, or with a read-only role use `sql` and `predict --no-save`."
        )
    if _is_lost(error):
        return f"The connection to the database was lost: {cause}.\n{_LOST}"
    if isinstance(error, errors.DeadlockDetected | errors.SerializationFailure):
        return f"Another command changed the same data at the same time. {_LOST}"
    return f"The database reported: {cause}."


def _is_lost(error: BaseException) -> bool:
    return isinstance(error, errors.AdminShutdown | errors.CrashShutdown) or (
        isinstance(error, psycopg.OperationalError) and error.sqlstate is None
    )


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
