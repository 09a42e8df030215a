"""Two transactions at a time, so that one computes while the other runs Python or waits for the database."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Generic, TypeVar

from sqlalchemy import Connection

from cekfa.learn.threads import thread_pool
from cekfa.store.database import Database

T = TypeVar("T")

_WORKERS = 2
_SECONDS_TO_FINISH = 2


class Workers(Generic[T]):
    """A piece of work gets a connection, and commits if it returns."""

    def __init__(self, database: Database, pool: ThreadPoolExecutor) -> None:
        self._database = database
        self._pool = pool
        self._running: set[Future[T]] = set()
        self._connections: set[Connection] = set()

    @property
    def busy(self) -> bool:
        return bool(self._running)

    @property
    def has_room(self) -> bool:
        return len(self._running) < _WORKERS

    def start(self, work: Callable[..., T], *arguments: object) -> None:
        self._running.add(self._pool.submit(self._in_transaction, work, *arguments))

    def next_result(self) -> T:
        finished = wait(self._running, return_when=FIRST_COMPLETED).done.pop()
        self._running.remove(finished)
        return finished.result()

    def stop(self) -> None:
        """After Ctrl-C or an error, a write that is waiting for a lock must not keep the command alive."""
        while wait(self._running, _SECONDS_TO_FINISH).not_done:
            for connection in list(self._connections):
                Database.cancel(connection)

    def _in_transaction(self, work: Callable[..., T], *arguments: object) -> T:
        with self._database.write() as connection:
            self._connections.add(connection)
            try:
                return work(connection, *arguments)
            finally:
                self._connections.remove(connection)


@contextmanager
def working(database: Database) -> Iterator[Workers]:
    with thread_pool(_WORKERS) as pool:
        workers: Workers = Workers(database, pool)
        try:
            yield workers
        finally:
            workers.stop()
