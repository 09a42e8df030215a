"""A model kept ready to answer, and kept in step with its graph."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Connection

from cekfa.api.checks import check_has_facts
from cekfa.api.snapshots import Snapshots
from cekfa.api.vectors import key_ids, needed_spaces
from cekfa.core.answers import Answer, Query
from cekfa.core.errors import InputError
from cekfa.core.models import StoredModel, VectorKind
from cekfa.core.phrases import Kind, phrase_key
from cekfa.core.snapshot import Snapshot
from cekfa.core.snapshot_file import snapshot_from_bytes, snapshot_to_bytes
from cekfa.learn.devices import choose_device
from cekfa.learn.model import Model
from cekfa.learn.predictor import Predictor
from cekfa.learn.text import Embedder
from cekfa.store import vector_search
from cekfa.store.cache import Cache, snapshot_slot
from cekfa.store.database import Database
from cekfa.store.embeddings import Shelf
from cekfa.store.graphs import GraphRow, require_graph
from cekfa.store.models import read_model, require_model
from cekfa.store.predictions import PredictionRow
from cekfa.store.queries import Term
from cekfa.store.snapshots import edition, indexes_of

Rejected = Collection[tuple[str, str, str]]


@dataclass(frozen=True)
class Served:
    """One model over one state of the graph."""

    graph: GraphRow
    edition: str
    stored: StoredModel
    model: Model
    snapshot: Snapshot
    predictor: Predictor
    searchable: bool  # whether the database has all of the snapshot's vectors
    _terms: dict[tuple[Kind, str], Term] = field(default_factory=dict)
    _sorted_ids: dict[VectorKind, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def answer_one(self, database: Database, query: Query, top: int, rejected: Rejected) -> Answer:
        """Looks up unseen phrases and the keys of facts through pgvector. Bulk work searches in memory."""

        def nearest(kind: VectorKind, vectors: np.ndarray, count: int) -> np.ndarray:
            shelf = Shelf(self.graph.id, kind, self.model.settings.text_space.name)
            found = np.full((len(vectors), count), -1, dtype=np.int64)
            ids, order = self._ids(kind)
            with database.read() as connection:
                for row, vector in zip(found, vectors, strict=True):
                    near = [
                        neighbour.id for neighbour in vector_search.nearest(connection, shelf, vector, count)
                    ]
                    indexes = indexes_of(ids, np.array(near, dtype=np.int64), order)
                    indexes = indexes[indexes >= 0]  # a phrase may have arrived since the snapshot
                    row[: len(indexes)] = indexes
            return found

        # For the graph's own phrases a scan of the database would take longer than all the rest.
        phrase, relation, _ = self.terms(query)
        unseen = phrase.id is None or relation.id is None
        return self.predictor.answer(
            [query],
            top=top,
            rejected=rejected,
            nearest=nearest if self.searchable and unseen else None,
            nearest_keys=(lambda vectors, count: nearest("key", vectors, count)) if self.searchable else None,
        )[0]

    def terms(self, query: Query) -> tuple[Term, Term, str]:
        return self._term("noun", query.phrase), self._term("relation", query.relation), query.direction

    def rows(
        self, query_id: int, query: Query, answer: Answer, min_confidence: float | None
    ) -> list[PredictionRow]:
        given, relation, direction = self.terms(query)
        return [
            PredictionRow(query_id, direction, given, relation, self._term("noun", found.tail), found)
            if direction == "tail"
            else PredictionRow(query_id, direction, self._term("noun", found.head), relation, given, found)
            for found in answer.predictions
            if min_confidence is None or found.confidence is None or found.confidence >= min_confidence
        ]

    def _term(self, kind: Kind, text: str) -> Term:
        if term := self._terms.get((kind, text)):
            return term
        vocabulary = self.snapshot.vocabulary(kind)
        index = vocabulary.find(text)
        if index is None:
            return Term(None, phrase_key(text), text)
        term = Term(vocabulary.ids.item(index), vocabulary.keys[index], vocabulary.texts[index])
        self._terms[kind, term.text] = term
        return term

    def _ids(self, kind: VectorKind) -> tuple[np.ndarray, np.ndarray]:
        if kind not in self._sorted_ids:
            ids = key_ids(self.snapshot.fact_ids) if kind == "key" else self.snapshot.vocabulary(kind).ids
            self._sorted_ids[kind] = ids, np.argsort(ids)
        return self._sorted_ids[kind]


class Serving:
    """Follows the active model, or keeps to the given one. Threads may share it."""

    def __init__(
        self,
        snapshots: Snapshots,
        cache: Cache,
        embedder: Callable[[str | None], Embedder],
        device: str | None,
        model_id: int | None = None,
    ) -> None:
        self._snapshots = snapshots
        self._database = snapshots.database
        self._cache = cache
        self._embedder = embedder
        self._device = device
        self._model_id = model_id
        self._loading = threading.Lock()
        self._served: Served | None = None

    def current(self) -> Served:
        """Never call this inside a transaction: it may wait for the graph's lock."""
        with self._loading:
            with self._database.read() as connection:
                graph = require_graph(connection, self._snapshots.graph_name)
                if self._served and self.is_current(connection, self._served, graph):
                    return self._served
            self._served = self._load(self._served)
            return self._served

    def still_serves(self, served: Served, graph: GraphRow) -> bool:
        """Whether its answers may be stored: false once another model has been activated."""
        return (graph.token, self._model_id or graph.active_model_id) == (
            served.graph.token,
            served.stored.model_id,
        )

    def is_current(self, connection: Connection, served: Served, graph: GraphRow) -> bool:
        """Whether neither the model nor the graph has changed."""
        return self.still_serves(served, graph) and edition(connection, graph) == served.edition

    def _load(self, previous: Served | None) -> Served:
        with self._database.read() as connection:
            stored = require_model(
                connection, require_graph(connection, self._snapshots.graph_name).id, self._model_id
            )
            if previous and previous.stored.checksum == stored.checksum:
                model = previous.model
            else:
                model = Model.from_bytes(read_model(connection, stored, self._cache))
        searchable = self._snapshots.embed_new(model.settings)
        graph, version, snapshot = self._snapshot(model, previous.snapshot if previous else None)
        check_has_facts(snapshot)
        device = choose_device(self._device)
        predictor = Predictor(model, snapshot, embedder=self._embedder(self._device), device=device)
        return Served(graph, version, stored, model, snapshot, predictor, searchable)

    def _snapshot(self, model: Model, earlier: Snapshot | None) -> tuple[GraphRow, str, Snapshot]:
        with self._database.read() as connection:
            graph = require_graph(connection, self._snapshots.graph_name)
            now = edition(connection, graph)
            slot, version = snapshot_slot(graph.token), f"{now} {needed_spaces(model.settings)}"
            if data := self._cache.get(slot, version):
                with suppress(InputError):  # written by another release
                    return graph, now, snapshot_from_bytes(data)
            snapshot = self._snapshots.read(connection, graph, model.settings, earlier=earlier)
        self._cache.put(slot, snapshot_to_bytes(snapshot), version)
        return graph, now, snapshot
