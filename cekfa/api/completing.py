"""Answering many queries, and storing the predictions."""

import os
import time
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from cekfa.api.checks import check_top, checked_query
from cekfa.api.training import Training
from cekfa.core.answers import Query
from cekfa.core.errors import InputError, ModelError, UsageError
from cekfa.core.models import DEFAULT_PROPOSALS, DEFAULT_TOP, Completion
from cekfa.store.predictions import join_answerers
from cekfa.store.queries import Asking, store_queries

if TYPE_CHECKING:
    from cekfa.api.serving import Served

Queries = str | os.PathLike[str] | Iterable[Query | Sequence[str | None]]

_QUERIES_PER_STATEMENT = 10_000


class Completing(Training):
    def complete(
        self,
        queries: Queries | None = None,
        *,
        top: int = DEFAULT_TOP,
        limit: int | None = None,
        min_confidence: float | None = None,
        encoding: str = "utf-8",
        device: str | None = None,
    ) -> Completion:
        """Answers and stores these queries, or else up to `limit` that it proposes itself.

        `queries` is a file, or triples with "?" or None for the unknown. Those that already have a current
        answer are skipped, so a second call continues an interrupted one, and calls at once share the work.
        """
        check_top(top)
        if limit is not None and limit < 1:
            raise UsageError(f"--limit must be at least 1, not {limit}.")
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise UsageError(f"--min-confidence must be from 0 to 1, not {min_confidence}.")
        asked = None if queries is None else list(islice(_read(queries, encoding), limit))
        self._train_if_needed()

        from cekfa.api.queue import Queue
        from cekfa.learn.proposals import propose_queries

        serving = self._serving(device)
        served = serving.current()
        started = time.monotonic()
        if asked is None:
            with self._progress.task("Choosing the queries worth asking"):
                space = served.model.settings.text_space
                asked = propose_queries(served.snapshot, space, limit or DEFAULT_PROPOSALS)
        if min_confidence and _lacks_confidence(served, asked):
            raise ModelError(
                "This model gives no confidence, because its graph was too small to calibrate. "
                "Leave out --min-confidence."
            )
        stored = self._store_queries(served, asked)
        queue = Queue(self._database, serving, self._progress)
        queue.work_through("Answering queries", stored, Asking(top, min_confidence))
        return Completion(len(stored), queue.answered, queue.predictions, time.monotonic() - started)

    def _store_queries(self, served: "Served", queries: Sequence[Query]) -> dict[int, Query]:
        stored: dict[int, Query] = {}
        for start in range(0, len(queries), _QUERIES_PER_STATEMENT):
            some = queries[start : start + _QUERIES_PER_STATEMENT]
            with self._database.write() as connection:
                join_answerers(connection, served.graph.id)
                ids = store_queries(connection, served.graph.id, [served.terms(query) for query in some])
            stored.update(zip(ids, some, strict=True))
        return stored


def _lacks_confidence(served: "Served", queries: Sequence[Query]) -> bool:
    sample = served.predictor.answer(queries[:1], top=1) if queries else []
    return any(found.confidence is None for answer in sample for found in answer.predictions)


def _read(queries: Queries, encoding: str) -> Iterable[Query]:
    from cekfa.formats.queries import read_queries

    for query in (
        read_queries(queries, encoding=encoding) if isinstance(queries, str | os.PathLike) else queries
    ):
        if isinstance(query, Query):
            ends = (query.phrase, None) if query.direction == "tail" else (None, query.phrase)
            yield checked_query(ends[0], query.relation, ends[1])
        elif isinstance(query, str) or len(query) != 3 or sum(end in ("?", None) for end in query[::2]) != 1:
            raise InputError(
                f"{query!r} is not a query. Give a head, a relation and a tail, with ? for one end."
            )
        else:
            head, relation, tail = (None if part == "?" else part for part in query)
            yield checked_query(head, relation or "", tail)
