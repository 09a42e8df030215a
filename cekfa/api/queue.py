"""Working through stored queries in batches, beside any other process that is doing the same."""

import time
from collections import deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection

from cekfa.api.workers import Workers, working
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
_BATCH_SECONDS = 1
_FIRST_BATCH = 16
_MAX_BATCH = 4096
_SECONDS_BETWEEN_TRIES = 0.1
_IDS_PER_STATEMENT = 50_000


class _Done(NamedTuple):
    """What became of one batch."""

    settled: int  # queries that now have a current answer, whoever gave it
    later: list[int]  # queries that another holds, who may die before committing
    answered: int = 0
    predictions: int = 0
    seconds: float = 0


class Queue:
    """A batch is one transaction."""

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
        workers: Workers[_Done]
        with self._progress.task(description, len(waiting)) as advance, working(self._database) as workers:
            while waiting or workers.busy:
                while waiting and workers.has_room:
                    served = self._serving.current()
                    batch = [waiting.popleft() for _ in range(min(size, len(waiting)))]
                    workers.start(self._settle, served, {id: queries[id] for id in batch}, asking)
                done = workers.next_result()
                waiting.extend(done.later)
                self.answered += done.answered
                self.predictions += done.predictions
                advance(done.settled)
                if done.answered:
                    size = _next_size(size, done, served.predictor.ranker.batch_size)
                passed_over = 0 if done.answered else passed_over + len(done.later)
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

    def _settle(
        self, connection: Connection, served: "Served", queries: Mapping[int, Query], asking: Asking
    ) -> _Done:
        batch = list(queries)
        join_answerers(connection, served.graph.id)
        if not self._serving.still_serves(served, require_graph(connection, served.graph.name)):
            return _Done(0, batch)
        claimed = claim(connection, batch)
        wanted = outstanding(connection, served.graph, served.stored.model_id, batch, asking)
        mine, later = [id for id in wanted if id in claimed], [id for id in wanted if id not in claimed]
        if not mine:
            return _Done(len(batch) - len(later), later)
        started = time.monotonic()
        rows = _answer(connection, served, {id: queries[id] for id in mine}, asking)
        replace_answers(connection, served.graph, served.stored.model_id, mine, asking, rows)
        return _Done(len(batch) - len(later), later, len(mine), len(rows), time.monotonic() - started)


def _answer(
    connection: Connection, served: "Served", queries: Mapping[int, Query], asking: Asking
) -> list[PredictionRow]:
    rejected = rejected_keys(connection, served.graph.id)
    answers = served.predictor.answer(list(queries.values()), top=asking.top, rejected=rejected)
    return [
        row
        for (query_id, query), answer in zip(queries.items(), answers, strict=True)
        for row in served.rows(query_id, query, answer, asking.min_confidence)
    ]


def _next_size(size: int, done: _Done, scored_at_once: int) -> int:
    wanted = int(_BATCH_SECONDS * done.answered / max(done.seconds, 1e-3))
    wanted = max(1, min(wanted, 4 * size, _MAX_BATCH))
    return wanted - wanted % scored_at_once or wanted
