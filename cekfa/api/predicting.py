"""Answering one query."""

import dataclasses
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection

from cekfa.api.checks import check_top, checked_query
from cekfa.api.training import Training
from cekfa.core.answers import Answer, Query
from cekfa.core.models import DEFAULT_TOP
from cekfa.store.graphs import require_graph
from cekfa.store.predictions import fact_contexts, join_answerers, replace_answers
from cekfa.store.queries import Asking, take_query
from cekfa.store.rejections import rejected_keys

if TYPE_CHECKING:
    from cekfa.api.serving import Served, Serving


class _Basis(NamedTuple):
    """All that an answer depends on."""

    served: "Served"
    rejected: frozenset[tuple[str, str, str]]


class Predicting(Training):
    _last_basis: _Basis | None = None

    def predict(
        self,
        *,
        head: str | None = None,
        relation: str,
        tail: str | None = None,
        top: int = DEFAULT_TOP,
        save: bool = True,
    ) -> Answer:
        """Ranks the tails of (head, relation, ?) or the heads of (?, relation, tail), and stores them.

        The phrases may be any text. A graph with no model trains one first.
        """
        query = checked_query(head, relation, tail)
        check_top(top)
        # What served the last query nearly always serves this one, so one transaction checks it and stores.
        basis, is_fresh = self._last_basis, False
        while True:
            if basis is None:
                basis = self._last_basis = self._read_basis()
                is_fresh = True
            answer = basis.served.answer_one(self._database, query, top, basis.rejected)
            with self._database.write() if save else self._database.read() as connection:
                if save:
                    join_answerers(connection, basis.served.graph.id)
                if self._holds(connection, basis, is_fresh):
                    if save:
                        _save(connection, basis.served, query, answer, top)
                    return _with_contexts(connection, answer)
            basis = None

    @cached_property
    def _predictions(self) -> "Serving":
        return self._serving("cpu")  # starting a GPU takes longer than a CPU takes over one query

    def _read_basis(self) -> _Basis:
        self._train_if_needed()
        served = self._predictions.current()
        with self._database.read() as connection:
            return _Basis(served, rejected_keys(connection, served.graph.id))

    def _holds(self, connection: Connection, basis: _Basis, is_fresh: bool) -> bool:
        """One read during this call fails only by a switch of models, so a busy graph gets answers."""
        graph = require_graph(connection, self.name)
        if is_fresh:
            return self._predictions.still_serves(basis.served, graph)
        return (
            self._predictions.is_current(connection, basis.served, graph)
            and rejected_keys(connection, graph.id) == basis.rejected
        )


def _save(connection: Connection, served: "Served", query: Query, answer: Answer, top: int) -> None:
    query_id = take_query(connection, served.graph.id, *served.terms(query))
    rows = served.rows(query_id, query, answer, None)
    replace_answers(connection, served.graph, served.stored.model_id, [query_id], Asking(top), rows)


def _with_contexts(connection: Connection, answer: Answer) -> Answer:
    contexts = fact_contexts(
        connection, [fact.fact_id for found in answer.predictions for fact in found.evidence]
    )
    if not contexts:
        return answer
    predictions = (
        dataclasses.replace(
            found,
            evidence=tuple(
                dataclasses.replace(fact, context=contexts.get(fact.fact_id)) for fact in found.evidence
            ),
        )
        for found in answer.predictions
    )
    return dataclasses.replace(answer, predictions=tuple(predictions))
