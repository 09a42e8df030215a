"""Looking after the database as a whole: `graph.db`."""

import os
from collections.abc import Callable
from pathlib import Path

from cekfa.api.base import GraphBase
from cekfa.core.errors import CekfaError, DatabaseError, UsageError
from cekfa.core.operations import Backup, Upgrade
from cekfa.store import backup, migrate
from cekfa.store.graphs import graph_names
from cekfa.store.versions import LOCAL_POSTGRESQL

_OWN_SERVER = "cekfa starts and stops only its local server. Leave out --db, and unset CEKFA_DATABASE_URL."


class Administering(GraphBase):
    @property
    def db(self) -> "Administration":
        return Administration(self)


class Administration:
    def __init__(self, graph: GraphBase) -> None:
        self._graph = graph
        self._database = graph._database

    def url(self) -> str:
        """A URL for psql and other clients, once the database is ready. It never holds a password."""
        with self._database.read():
            address = self._database.address()
        if not address.passwords:
            return address.url
        folder = self._graph._home / "passwords"
        self._graph._progress.note(
            f"The URL takes its password from a file in {folder} that only you can read."
        )
        return address.url_for_clients(folder)

    def start(self) -> str:
        """Starts the local server, and returns its URL."""
        if not self._database.is_local:
            raise UsageError(_OWN_SERVER)
        return self.url()

    def stop(self) -> bool:
        """Stops the local server, and returns whether it was running."""
        if not self._database.is_local:
            raise UsageError(_OWN_SERVER)
        self._database.close()
        return self._database.local_server.stop()

    def upgrade(self) -> Upgrade:
        """Brings the schema up to this release, in one transaction."""
        latest = migrate.known_revisions()[-1]
        with self._database.transaction() as connection:
            previous = migrate.current_revision(connection)
            if previous != latest:
                migrate.upgrade(connection)
        return Upgrade(previous, latest)

    def backup(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Backup:
        """Writes every graph, with its models, as it is at one moment. Other commands may run meanwhile."""
        file = Path(path)
        if file.exists() and not file.is_file():
            raise UsageError(f"{file} is not a plain file. Name a file for the backup, such as cekfa.dump.")
        if file.exists() and not overwrite:
            raise CekfaError(f"{file} exists. Name another file, or pass overwrite=True.")
        with self._database.transaction() as connection:
            if migrate.current_revision(connection) is None:
                migrate.upgrade(connection)
            graphs = graph_names(connection)
            major = migrate.server_major(connection)
        pg_dump = self._program("pg_dump", major)
        with self._graph._progress.task("Writing the backup"):
            backup.dump(pg_dump, self._database, file)
        return Backup(file, file.stat().st_size, tuple(graphs))

    def restore(
        self, path: str | os.PathLike[str], *, overwrite: bool | Callable[[list[str]], bool] = False
    ) -> Backup:
        """Makes the database's graphs those of the backup, wholly or not at all.

        Graphs that are already there are deleted, which needs `overwrite`: True, or a function that is
        given their names and decides.
        """
        file = Path(path)
        backup.check_archive(file)
        pg_restore = self._program("pg_restore", LOCAL_POSTGRESQL)
        revision = backup.archive_revision(pg_restore, file)
        if callable(overwrite):
            with self._database.transaction() as connection:
                existing = graph_names(connection) if migrate.current_revision(connection) else []
            overwrite = bool(existing) and overwrite(existing)
        with self._database.transaction() as connection:
            current = migrate.current_revision(connection)
            if current is not None and current > revision:
                raise DatabaseError(
                    f"{file} is from an older release. Restore it into a new, empty database."
                )
            migrate.upgrade(connection, revision)
            backup.lock_tables(connection)
            if not overwrite and (existing := graph_names(connection)):
                raise DatabaseError(
                    f"The database already holds graphs ({', '.join(existing)}), so nothing was restored. "
                    "Use an empty database, or pass overwrite=True."
                )
            with self._graph._progress.task("Restoring the backup"):
                backup.replace_rows(connection, pg_restore, file)
                migrate.upgrade(connection)
                backup.rebuild_vector_indexes(connection)
            return Backup(file, file.stat().st_size, tuple(graph_names(connection)))

    def _program(self, name: str, major: int) -> Path:
        return backup.find_program(name, major, lambda: self._database.local_server.programs())
