"""Working through stored queries in batches, beside any other process that is doing the same."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Self

from sqlalchemy import Connection

from cekfa.core.answers import Query
from cekfa.core.progress import Progress
from cekfa.store.database import Database
from cekfa.store.graphs import require_graph
from cekfa.store.predictions import PredictionRow, join_answerers, refresh_statistics, replace_answers
from cekfa.store.queries import Asking, claim, outstanding
from cekfa.store.rejections import rejected_keys

if TYPE_CHECKING:
    from cekfa.api.serving import Served, Serving

# Batches grow until one takes about this long, which is also how long a switch of models waits for one.
_BATCH_SECONDS = 0.75
_FIRST_BATCH = 16
_MAX_BATCH = 4096
_SECONDS_BETWEEN_TRIES = 0.1
_SECONDS_TO_FINISH = 2
_IDS_PER_STATEMENT = 50_000


class Queue:
    """A batch is one transaction, and is written by a second thread while the next one is scored."""

    def __init__(self, database: Database, serving: "Serving", progress: Progress) -> None:
        self._database = database
        self._serving = serving
        self._progress = progress
        self.answered = 0
        self.predictions = 0

    def work_through(self, description: str, queries: Mapping[int, Query], asking: Asking) -> None:
        """Returns once each query has a current answer, whoever gave it."""
        waiting = self._outstanding(list(queries), asking)
        if not waiting:
            return
        size, passed_over = _FIRST_BATCH, 0
        with self._progress.task(description, len(waiting)) as advance, _Writer() as writer:
            while waiting:
                served = self._serving.current()
                batch = [waiting.popleft() for _ in range(min(size, len(waiting)))]
                with ExitStack() as transaction:
                    connection = transaction.enter_context(self._database.write())
                    mine, later = self._claim(connection, served, batch, asking)
                    waiting.extend(later)
                    started = time.monotonic()
                    rows = self._answer(connection, served, {id: queries[id] for id in mine}, asking)
                    if mine:
                        wanted = _BATCH_SECONDS * len(mine) / max(time.monotonic() - started, 1e-3)
                        size = max(1, min(int(wanted), 4 * size, _MAX_BATCH))
                    write = partial(self._write, connection, served, mine, asking, rows)
                    writer.take_over(transaction, connection, write)
                advance(len(batch) - len(later))
                passed_over = 0 if mine else passed_over + len(later)
                if passed_over >= len(waiting) > 0:  # others hold all that is left
                    time.sleep(_SECONDS_BETWEEN_TRIES)
                    passed_over = 0
        with self._database.write() as connection:
            refresh_statistics(connection, self.predictions)

    def _outstanding(self, ids: list[int], asking: Asking) -> deque[int]:
        served = self._serving.current()
        waiting: deque[int] = deque()
        with self._database.read() as connection:
            for start in range(0, len(ids), _IDS_PER_STATEMENT):
                some = ids[start : start + _IDS_PER_STATEMENT]
                waiting += outstanding(connection, served.graph, served.stored.model_id, some, asking)
        return waiting

    def _claim(
        self, connection: Connection, served: "Served", batch: list[int], asking: Asking
    ) -> tuple[list[int], list[int]]:
        """The queries to answer now, and those to come back to: their holder may die before it commits."""
        join_answerers(connection, served.graph.id)
        if not self._serving.still_serves(served, require_graph(connection, served.graph.name)):
            return [], batch
        claimed = claim(connection, batch)
        wanted = outstanding(connection, served.graph, served.stored.model_id, batch, asking)
        return [id for id in wanted if id in claimed], [id for id in wanted if id not in claimed]

    def _answer(
        self, connection: Connection, served: "Served", queries: Mapping[int, Query], asking: Asking
    ) -> list[PredictionRow]:
        if not queries:
            return []
        rejected = rejected_keys(connection, served.graph.id)
        answers = served.predictor.answer(list(queries.values()), top=asking.top, rejected=rejected)
        return [
            row
            for (query_id, query), answer in zip(queries.items(), answers, strict=True)
            for row in served.rows(query_id, query, answer, asking.min_confidence)
        ]

    def _write(
        self,
        connection: Connection,
        served: "Served",
        query_ids: list[int],
        asking: Asking,
        rows: list[PredictionRow],
    ) -> None:
        if query_ids:
            replace_answers(connection, served.graph, served.stored.model_id, query_ids, asking, rows)
        self.answered += len(query_ids)
        self.predictions += len(rows)


class _Writer:
    """Finishes one transaction at a time in a thread of its own."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._running: dict[Future[None], Connection] = {}

    def take_over(self, transaction: ExitStack, connection: Connection, write: Callable[[], None]) -> None:
        def finish(owned: ExitStack) -> None:
            with owned:
                write()

        self._finish()
        self._running = {self._thread.submit(finish, transaction.pop_all()): connection}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                self._finish()
        finally:
            # After Ctrl-C or an error, a write that is waiting for a lock must not keep the command alive.
            for writing, connection in self._running.items():
                while wait([writing], _SECONDS_TO_FINISH).not_done:
                    Database.cancel(connection)
            self._thread.shutdown()

    def _finish(self) -> None:
        for writing in self._running:
            writing.result()
