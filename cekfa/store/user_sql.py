"""Running a user's own query."""

import re
from collections.abc import Iterable

import psycopg
from psycopg import errors
from sqlalchemy import Connection

from cekfa.core.errors import DatabaseError, InputError, UsageError
from cekfa.core.status import QueryResult
from cekfa.store.migrate import PRIVATE_SCHEMA, PUBLIC_SCHEMA

# After any comments. Nested ones are not skipped, so a query that begins with one is refused.
_FIRST_WORD = re.compile(r"(?:\s|\(|--[^\n\r]*|/\*(?:(?!/\*).)*?\*/)*+(\w*)", re.DOTALL)
# A read-only transaction would still run COPY to a file or a program, DO, LOAD and the like.
_READING = ("select", "with", "values", "table", "explain", "show")
_READ_ONLY = 'For anything else use psql "$(cekfa db url)".'


def run_query(connection: Connection, query: str) -> QueryResult:
    """Runs one statement in a read-only transaction, and ends the session so that nothing it set lasts."""
    first_word = _FIRST_WORD.match(query)
    if not query.strip() or "\0" in query:
        raise UsageError("Give a query, such as: SELECT head, relation, tail FROM cekfa.facts LIMIT 5")
    if not first_word or first_word[1].lower() not in _READING:
        raise InputError(f"`sql` is read-only: a query starts with SELECT, WITH or EXPLAIN. {_READ_ONLY}")
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    try:
        # `facts` must mean the view, and not the private table of that name.
        path = (
            connection.exec_driver_sql("SHOW search_path").scalar_one().replace(PRIVATE_SCHEMA, PUBLIC_SCHEMA)
        )
        driver.execute("SELECT set_config('search_path', %s, true)", (f"{path}, public",))
        # A pipeline uses the extended protocol, in which the server refuses a second statement.
        with driver.pipeline():
            cursor = driver.execute(query.encode())
        names = [column.name for column in cursor.description or ()]
        return QueryResult(_numbered(names), tuple(cursor.fetchall()))
    except errors.ReadOnlySqlTransaction as error:
        raise DatabaseError(f"`sql` is read-only: {error.diag.message_primary}. {_READ_ONLY}") from error
    except (psycopg.ProgrammingError, psycopg.DataError) as error:
        raise DatabaseError(_explain(error)) from error
    except UnicodeEncodeError as error:
        raise InputError("The query is not valid Unicode text. Check the terminal's encoding.") from error
    finally:
        connection.invalidate()
        connection.rollback()


def _explain(error: psycopg.Error) -> str:
    cause = error.diag.message_primary or str(error)
    if "multiple commands" in cause:
        return "`sql` runs one statement. Give each its own command."
    if isinstance(error, errors.UndefinedTable):
        hint = "To list the views: SELECT viewname FROM pg_views WHERE schemaname = 'cekfa'"
    else:
        hint = error.diag.message_hint or ""
    return f"The query failed: {cause}.\n{hint}".rstrip()


def _numbered(names: Iterable[str]) -> tuple[str, ...]:
    unique: list[str] = []
    for name in names:
        candidate, copy = name, 1
        while candidate in unique:
            copy += 1
            candidate = f"{name}_{copy}"
        unique.append(candidate)
    return tuple(unique)
