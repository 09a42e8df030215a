"""Answering one query."""

import dataclasses
from functools import cached_property
from typing import TYPE_CHECKING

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


class Predicting(Training):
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
        while True:
            with self._database.read() as connection:
                graph = require_graph(connection, self.name)
                rejected = rejected_keys(connection, graph.id)
                served = self._predictions.unchanged(connection, graph)
            if graph.active_model_id is None:
                self._train_if_needed()
            served = served or self._predictions.current()
            answer = served.answer_one(self._database, query, top, rejected)
            with self._database.write() if save else self._database.read() as connection:
                if not save or self._save(connection, served, query, answer, top):
                    return _with_contexts(connection, answer)

    @cached_property
    def _predictions(self) -> "Serving":
        return self._serving("cpu")  # starting a GPU takes longer than a CPU takes over one query

    def _save(self, connection: Connection, served: "Served", query: Query, answer: Answer, top: int) -> bool:
        """False if another model has become active, whose answer is the one to store."""
        join_answerers(connection, served.graph.id)
        if not self._predictions.still_serves(served, require_graph(connection, self.name)):
            return False
        query_id = take_query(connection, served.graph.id, *served.terms(query))
        rows = served.rows(query_id, query, answer, None)
        replace_answers(connection, served.graph, served.stored.model_id, [query_id], Asking(top), rows)
        return True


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
