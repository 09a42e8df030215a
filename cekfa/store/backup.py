"""Backups are pg_dump archives of cekfa's two schemas.

A restore takes only the rows from the archive, and loads them in one transaction into tables that the
migrations made. So it works on an older server, or one that keeps pgvector elsewhere, and it leaves alone
the grants and views that people have built on cekfa's.
"""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import psycopg
from psycopg import sql
from sqlalchemy import Connection

from cekfa.core.errors import DatabaseError, InputError
from cekfa.core.files import draft_of
from cekfa.store import embeddings, migrate, vector_search
from cekfa.store.database import Database
from cekfa.store.migrate import PRIVATE_SCHEMA, PUBLIC_SCHEMA

_ARCHIVE_START = b"PGDMP"
_COPY = re.compile(rb"COPY %s\.(\w+) \(([\w\", ]+)\) FROM stdin;\n" % PRIVATE_SCHEMA.encode())
_SETVAL = re.compile(
    rb"SELECT pg_catalog\.setval\('%s\.(\w+)', (\d+), (true|false)\);\n" % PRIVATE_SCHEMA.encode()
)
_END_OF_ROWS = b"\\.\n"


def find_program(name: str, major: int, installed: Callable[[], Path]) -> Path:
    """The one on PATH if it is of this PostgreSQL version or later, or else cekfa's own."""
    if found := shutil.which(name):
        version = re.search(
            r"\d+", subprocess.run([found, "--version"], capture_output=True, text=True).stdout
        )
        if version and int(version[0]) >= major:
            return Path(found)
    return installed() / name


def dump(pg_dump: Path, database: Database, path: Path) -> None:
    """The file, which only its owner can read, appears when it is complete and on the disk."""
    address, environment = database.address(), database.client_environment()
    if "password" in address.passwords:
        environment["PGPASSWORD"] = address.passwords["password"]  # other users can read a command line
    schemas = [f"--schema={PUBLIC_SCHEMA}", f"--schema={PRIVATE_SCHEMA}", "--extension=vector"]
    options = ["--format=custom", "--compress=1", "--no-password", f"--dbname={address.url}"]
    with draft_of(path) as draft:
        draft.chmod(0o600)
        done = subprocess.run(
            [pg_dump, *schemas, *options, "--file", draft], env=environment, capture_output=True, text=True
        )
        if done.returncode:
            raise DatabaseError(f"The backup failed, and {path} was not written: {_cause(done.stderr)}")


def check_archive(path: Path) -> None:
    try:
        with path.open("rb") as file:
            start = file.read(len(_ARCHIVE_START))
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Name a file that `cekfa db backup` wrote."
        ) from error
    if start != _ARCHIVE_START:
        raise InputError(f"{path} is not a backup. `cekfa db backup FILE` writes one.")


def archive_revision(pg_restore: Path, path: Path) -> str:
    with _script(pg_restore, path, "--table=alembic_version") as script:
        match = re.search(rb"FROM stdin;\n(\w+)\n", script.read())
    if not match:
        raise InputError(f"{path} holds no cekfa database. `cekfa db backup FILE` writes one that does.")
    revision = match[1].decode()
    if revision not in migrate.known_revisions():
        raise InputError(f"{path} was written by a newer release of cekfa. Upgrade cekfa to restore it.")
    return revision


def lock_tables(connection: Connection) -> None:
    """Waits for other commands, and keeps them out. Writers begin with `graphs`, so this does too."""
    connection.exec_driver_sql(f"LOCK TABLE {PRIVATE_SCHEMA}.graphs, {_tables(connection)}")


def replace_rows(connection: Connection, pg_restore: Path, path: Path) -> None:
    """The schema must be at the archive's revision."""
    connection.exec_driver_sql(f"TRUNCATE {_tables(connection)}")
    driver: psycopg.Connection[Any] = connection.connection.driver_connection  # type: ignore[assignment]
    with _without_indexes(connection), _script(pg_restore, path) as script, driver.cursor() as cursor:
        for line in script:
            if table := _COPY.fullmatch(line):
                columns = [sql.Identifier(name) for name in re.findall(r"\w+", table[2].decode())]
                statement = sql.SQL("COPY {} ({}) FROM STDIN").format(
                    _private(table[1]), sql.SQL(",").join(columns)
                )
                with cursor.copy(statement) as copy:
                    for row in _rows(script, path):
                        copy.write(row)
            elif sequence := _SETVAL.fullmatch(line):  # setval itself would survive a rollback
                following = int(sequence[2]) + (sequence[3] == b"true")
                cursor.execute(
                    sql.SQL("ALTER SEQUENCE {} RESTART {}").format(_private(sequence[1]), following)
                )
    # A token names one history of a graph, and from here on the graph has another.
    connection.exec_driver_sql(f"UPDATE {PRIVATE_SCHEMA}.graphs SET token = gen_random_uuid()")
    connection.exec_driver_sql(f"ANALYZE {_tables(connection)}")


def rebuild_vector_indexes(connection: Connection) -> None:
    """Gives each large graph the index that embedding it would have."""
    for row in connection.exec_driver_sql("SELECT graph_id, kind, space FROM embedding_runs").all():
        if vector_search.needs_index(connection, shelf := embeddings.Shelf(*row)):
            vector_search.build_index(connection, shelf)


def _rows(script: IO[bytes], path: Path) -> Iterator[bytes]:
    """One table's rows, in blocks."""
    block = bytearray()
    for line in script:
        if line == _END_OF_ROWS:
            yield bytes(block)
            return
        block += line
        if len(block) > 1 << 20 and line.endswith(b"\n"):
            yield bytes(block)
            block.clear()
    raise InputError(f"{path} is damaged or cut short, so nothing was restored. Use another backup.")


@contextmanager
def _script(pg_restore: Path, path: Path, *options: str) -> Iterator[IO[bytes]]:
    command = [str(pg_restore), "--data-only", f"--schema={PRIVATE_SCHEMA}", "--file=-", *options]
    with (
        path.open("rb") as archive,
        subprocess.Popen(command, stdin=archive, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process,
    ):
        assert process.stdout and process.stderr
        yield process.stdout
        cause = _cause(process.stderr.read().decode(errors="replace"))
    if process.returncode:
        raise InputError(f"{path} is damaged, so nothing was restored: {cause}\nUse another backup.")


@contextmanager
def _without_indexes(connection: Connection) -> Iterator[None]:
    """Tables arrive in any order, so foreign keys wait until the end, as plain indexes do for speed."""
    statements = connection.exec_driver_sql(
        f"""
        SELECT 'ALTER TABLE ' || conrelid::regclass || ' DROP CONSTRAINT ' || quote_ident(conname),
               'ALTER TABLE ' || conrelid::regclass || ' ADD CONSTRAINT ' || quote_ident(conname) || ' '
                   || pg_get_constraintdef(oid)
        FROM pg_constraint WHERE contype = 'f' AND connamespace = '{PRIVATE_SCHEMA}'::regnamespace
        UNION ALL
        SELECT 'DROP INDEX ' || indexrelid::regclass,
               CASE WHEN amname <> 'hnsw' THEN pg_get_indexdef(indexrelid) END
        FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
        WHERE NOT indisunique AND NOT indisexclusion AND relnamespace = '{PRIVATE_SCHEMA}'::regnamespace
        """
    ).all()
    for drop, _ in statements:
        connection.exec_driver_sql(drop)
    yield
    for _, create in statements:
        if create:  # an HNSW index belonged to the embeddings that have just been replaced
            connection.exec_driver_sql(create, execution_options={"no_parameters": True})


def _tables(connection: Connection) -> str:
    return connection.exec_driver_sql(
        "SELECT string_agg(oid::regclass::text, ', ' ORDER BY oid) FROM pg_class "
        f"WHERE relkind = 'r' AND relnamespace = '{PRIVATE_SCHEMA}'::regnamespace"
    ).scalar_one()


def _private(name: bytes) -> sql.Identifier:
    return sql.Identifier(PRIVATE_SCHEMA, name.decode())


def _cause(stderr: str) -> str:
    return re.sub(r"^\w+: error: ", "", stderr.strip().partition("\n")[0])
