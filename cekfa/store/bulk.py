"""Rows in and out through the driver's binary protocol, where SQLAlchemy would be the slow part."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import psycopg
from sqlalchemy import Connection


def copy_rows(
    connection: Connection, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]
) -> None:
    """`columns` maps each name to its type. A type that the driver lacks goes as bytea, in wire form."""
    statement = f"COPY {table} ({', '.join(columns)}) FROM STDIN (FORMAT binary)"
    with _cursor(connection) as cursor, cursor.copy(statement) as copy:
        copy.set_types(list(columns.values()))
        for row in rows:
            copy.write_row(row)


def stream_rows(
    connection: Connection, query: str, values: Mapping[str, object], batch_size: int = 20_000
) -> Iterable[list[Any]]:
    """The query's rows in batches. Its parameters are written %(name)s."""
    with _cursor(connection, "stream") as cursor:
        cursor.execute(query, values)
        while batch := cursor.fetchmany(batch_size):
            yield batch


def _cursor(connection: Connection, name: str = "") -> psycopg.Cursor[Any]:
    return cast(psycopg.Connection, connection.connection.driver_connection).cursor(name, binary=True)
