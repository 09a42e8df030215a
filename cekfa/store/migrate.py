"""Sets up and upgrades the schema, and refuses a database that this release must not touch."""

from pathlib import Path
from typing import TYPE_CHECKING

from psycopg import errors
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from cekfa.core.errors import DatabaseError
from cekfa.store.versions import OLDEST_PGVECTOR, OLDEST_POSTGRESQL

if TYPE_CHECKING:
    from alembic.config import Config

PUBLIC_SCHEMA = "cekfa"
PRIVATE_SCHEMA = "cekfa_private"
_MIGRATION_LOCK = 0x63656B6661  # "cekfa"

# A wheel holds the migrations inside the package; a checkout has them at its top.
_PACKAGE = Path(__file__).parents[1]
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"


def known_revisions() -> list[str]:
    """Oldest first. Taken from the files' names, since importing Alembic would slow every command."""
    return sorted(file.name.partition("_")[0] for file in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def current_revision(connection: Connection) -> str | None:
    """None for a database with no cekfa schema. One from a newer release is an error."""
    query = f"SELECT 1 FROM pg_tables WHERE schemaname = '{PRIVATE_SCHEMA}' AND tablename = 'alembic_version'"
    if not connection.exec_driver_sql(query).scalar():
        return None
    revision = connection.exec_driver_sql(
        f"SELECT version_num FROM {PRIVATE_SCHEMA}.alembic_version"
    ).scalar()
    if revision is not None and revision not in known_revisions():
        raise DatabaseError(
            f"This database was set up by a newer release of cekfa (schema {revision}; this release knows "
            f"{known_revisions()[-1]}). Nothing was changed. Upgrade cekfa to use it."
        )
    return revision


def ensure_current(connection: Connection) -> None:
    """Sets up an empty database. An older one is left for its owner to upgrade, after a backup."""
    revision = current_revision(connection)
    if revision is None:
        upgrade(connection)
    elif revision != known_revisions()[-1]:
        raise DatabaseError(
            "This database was set up by an older release of cekfa. "
            "Run `cekfa db backup FILE`, then `cekfa db upgrade`."
        )


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command

    command.upgrade(alembic_config(connection), revision)


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def prepare(connection: Connection) -> None:
    """What migrations rely on: nobody else migrating, a suitable server, pgvector and the two schemas."""
    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
    if current_revision(connection) is None:
        _check_server(connection)
        _create_extension(connection)
        for schema in (PUBLIC_SCHEMA, PRIVATE_SCHEMA):
            if not connection.exec_driver_sql(
                "SELECT 1 FROM pg_namespace WHERE nspname = %s", (schema,)
            ).scalar():
                connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
    connection.exec_driver_sql("SELECT set_config('search_path', %s, true)", (search_path(connection),))


def search_path(connection: Connection) -> str:
    """The private schema, then the one where this database keeps pgvector."""
    extension = connection.exec_driver_sql(
        "SELECT extversion, extnamespace::regnamespace::text, has_schema_privilege(extnamespace, 'USAGE'), "
        "quote_ident(current_user) FROM pg_extension WHERE extname = 'vector'"
    ).first()
    if extension is None:
        raise _ask_administrator(connection, "The pgvector extension is missing", "CREATE EXTENSION vector;")
    version, schema, usable, role = extension
    if tuple(int(part) for part in version.split(".")[:2]) < OLDEST_PGVECTOR:
        problem = f"pgvector {version} is too old: cekfa needs {'.'.join(map(str, OLDEST_PGVECTOR))} or later"
        raise _ask_administrator(connection, problem, "ALTER EXTENSION vector UPDATE;")
    if not usable:
        problem = f"pgvector is in the schema {schema}, which this role may not use"
        raise _ask_administrator(connection, problem, f"GRANT USAGE ON SCHEMA {schema} TO {role};")
    return f"{PRIVATE_SCHEMA}, {schema}"


def server_major(connection: Connection) -> int:
    return int(connection.exec_driver_sql("SHOW server_version_num").scalar_one()) // 10000


def _check_server(connection: Connection) -> None:
    major = server_major(connection)
    if major < OLDEST_POSTGRESQL:
        raise DatabaseError(f"The server runs PostgreSQL {major}. cekfa needs {OLDEST_POSTGRESQL} or later.")
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding != "UTF8":
        raise DatabaseError(
            f"The database's encoding is {encoding}, which cannot hold every phrase. "
            "Use one made with: CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0;"
        )


def _create_extension(connection: Connection) -> None:
    """Where the role may not create it, `search_path` goes on to say what to ask for."""
    query = "SELECT installed_version FROM pg_available_extensions WHERE name = 'vector'"
    available = connection.exec_driver_sql(query).first()
    if available is None:
        problem = "The server does not have pgvector, which must be installed on it first"
        raise _ask_administrator(connection, problem, "CREATE EXTENSION vector;")
    if available.installed_version is None:
        try:
            with connection.begin_nested():
                connection.exec_driver_sql("CREATE EXTENSION vector")
        except DBAPIError as error:
            if not isinstance(error.orig, errors.InsufficientPrivilege | errors.InvalidSchemaName):
                raise


def _ask_administrator(connection: Connection, problem: str, statement: str) -> DatabaseError:
    database = connection.exec_driver_sql("SELECT current_database()").scalar()
    return DatabaseError(
        f"{problem}.\nAsk an administrator to run this in the database {database}: {statement}"
    )
