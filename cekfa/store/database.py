"""Transactions on the user's server or the local one."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psycopg
import sqlalchemy
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, text

from cekfa.core.errors import DatabaseError
from cekfa.core.home import home_path
from cekfa.core.progress import Progress
from cekfa.store import migrate
from cekfa.store.address import Address
from cekfa.store.failures import connection_failure, reworded

if TYPE_CHECKING:
    from cekfa.store.server import LocalServer

_CONNECTION_DEFAULTS = {"connect_timeout": 15, "fallback_application_name": "cekfa"}
_NOT_FOR_LOCAL = {"PGHOSTADDR": "hostaddr", "PGOPTIONS": "options"}  # they are meant for another server


class Database:
    """A pool of connections that threads may share. With no URL it uses the local server, and starts it."""

    def __init__(
        self, url: str | None, *, home: Path | None = None, progress: Progress | None = None
    ) -> None:
        self._address = None if url is None else Address.parse(url)
        self._home = home or home_path()
        self._progress = progress or Progress()
        self._setting_up = threading.Lock()
        self._search_path: str | None = None
        self._engine = sqlalchemy.create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            isolation_level="READ COMMITTED",
            max_overflow=25,
            pool_pre_ping=True,
            hide_parameters=True,
            use_native_hstore=False,
        )

    @property
    def is_local(self) -> bool:
        return self._address is None

    @cached_property
    def local_server(self) -> "LocalServer":
        try:
            from cekfa.store.server import LocalServer
        except ModuleNotFoundError as error:
            if error.name not in ("fcntl", "pwd"):
                raise
            raise DatabaseError(
                "The local server needs Linux or macOS. Give a server's URL with --db."
            ) from None
        return LocalServer(self._home, self._progress)

    def address(self) -> Address:
        return self._address or Address(self.local_server.start())

    def client_environment(self) -> dict[str, str]:
        """The environment for a client program, such as pg_dump."""
        ignored = _NOT_FOR_LOCAL if self.is_local else {}
        return {name: value for name, value in os.environ.items() if name not in ignored}

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, committed unless the block raises."""
        with self._in_schema() as connection:
            yield connection

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One read-only transaction, which sees the database as it was at its start."""
        with self._in_schema(isolation_level="REPEATABLE READ", postgresql_readonly=True) as connection:
            yield connection

    @contextmanager
    def transaction(self, **options: Any) -> Iterator[Connection]:
        """A transaction that assumes nothing about the schema, for migrations and backups."""
        with (
            reworded(self._diagnose_crash),
            self._engine.connect() as connection,
            connection.execution_options(**options).begin(),
        ):
            yield connection

    @staticmethod
    def cancel(connection: Connection) -> None:
        """Stops the statement that another thread is running. Ctrl-C reaches only the main thread's."""
        with suppress(psycopg.Error, sqlalchemy.exc.SQLAlchemyError):
            if driver := connection.connection.driver_connection:
                driver.cancel_safe()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _in_schema(self, **options: Any) -> Iterator[Connection]:
        with self._setting_up:
            if self._search_path is None:
                with self.transaction() as connection:
                    migrate.ensure_current(connection)
                    path = migrate.search_path(connection)
                self._search_path = path
        with self.transaction(**options) as connection:
            # For this transaction only, so that it holds behind a connection pooler too.
            connection.exec_driver_sql("SELECT set_config('search_path', %s, true)", (self._search_path,))
            yield connection

    def _diagnose_crash(self) -> None:
        if self.is_local:
            self.local_server.check_disk()

    def _connect(self) -> psycopg.Connection:
        address = self.address()
        options: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(address.url) | address.passwords
        options["client_encoding"] = "UTF8"
        if self.is_local:
            options |= dict.fromkeys(_NOT_FOR_LOCAL.values(), "")
        try:
            # A prepared statement's generic plan cannot use the partial indexes on embeddings.
            return psycopg.connect(**options, prepare_threshold=None)
        except psycopg.Error as error:
            raise connection_failure(address.url, error) from None


def can_write(connection: Connection) -> bool:
    """False for a read-only role, and on a standby."""
    return connection.scalar(
        text("""
            SELECT has_table_privilege('embeddings', 'INSERT') AND NOT pg_is_in_recovery()
               AND NOT CAST(current_setting('default_transaction_read_only') AS boolean)
        """)
    )
