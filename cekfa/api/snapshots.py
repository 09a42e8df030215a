"""Embedding what is new in a graph, and reading the graph with its vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Connection

from cekfa.api import vectors
from cekfa.core.models import VectorKind
from cekfa.core.progress import Progress
from cekfa.core.settings import Settings, Space
from cekfa.core.snapshot import Snapshot
from cekfa.store import embeddings, vector_search
from cekfa.store.database import Database, can_write
from cekfa.store.embeddings import Shelf
from cekfa.store.graphs import GraphRow, lock_graph, require_graph
from cekfa.store.models import adopt_text_model
from cekfa.store.snapshots import read_snapshot

if TYPE_CHECKING:
    from cekfa.learn.text import Embedder

# Each batch is committed, so an interruption costs a few seconds. It is even, to keep a fact's keys together.
_TEXTS_PER_BATCH = 8192


@dataclass(frozen=True)
class Snapshots:
    database: Database
    graph_name: str
    progress: Progress
    embedder: Callable[[], "Embedder"]  # called only if something needs embedding

    def embed_new(self, settings: Settings, splits: Sequence[str] = ()) -> bool:
        """Returns whether the database now has every vector, which a read-only role cannot see to."""
        stored = [self.embed_kind(kind, space, splits) for kind, space in vectors.needed_spaces(settings)]
        return all(stored)

    def embed_kind(self, kind: VectorKind, space: Space, splits: Sequence[str] = ()) -> bool:
        with self.database.read() as connection:
            graph = require_graph(connection, self.graph_name)
            shelf = Shelf(graph.id, kind, space.name)
            complete = embeddings.is_complete(connection, shelf)
            missing = [] if complete else _missing(connection, shelf)
            if complete and not splits:
                return True
            if not can_write(connection):
                return not missing
        if not complete:
            self._embed_and_store(shelf, space, missing)
            if space == Space(space.model):  # only a text model's own space is ever searched
                self._index(shelf)
            with self.database.write() as connection:
                embeddings.mark_complete(connection, shelf, graph.revision)
        # Split by split, so that no batch of training phrases depends on held-out ones.
        for split in splits if kind != "key" else ():
            with self.database.read() as connection:
                missing = embeddings.missing_phrases(connection, shelf, split)
            self._embed_and_store(shelf, space, missing)
        return True

    def read(
        self,
        connection: Connection,
        graph: GraphRow,
        settings: Settings,
        splits: Sequence[str] = (),
        earlier: Snapshot | None = None,
    ) -> Snapshot:
        """Vectors come from the earlier snapshot, then the database, and the rest are made in memory."""

        def from_database(snapshot: Snapshot, kind: VectorKind, space: Space, indexes: np.ndarray) -> tuple:
            ids = vectors.key_ids(snapshot.fact_ids) if kind == "key" else snapshot.vocabulary(kind).ids
            return embeddings.read_vectors(connection, Shelf(graph.id, kind, space.name), ids[indexes])

        sources = [
            *([vectors.from_snapshot(earlier)] if earlier else []),
            from_database,
            vectors.from_text_model(self.embedder, self.progress),
        ]
        return vectors.with_vectors(read_snapshot(connection, graph, splits), settings, sources)

    def _embed_and_store(self, shelf: Shelf, space: Space, rows: Sequence[tuple[int, str]]) -> None:
        if not rows:
            return
        with self.progress.task(vectors.describe(shelf.kind, space, len(rows)), len(rows)) as advance:
            for start in range(0, len(rows), _TEXTS_PER_BATCH):
                batch = rows[start : start + _TEXTS_PER_BATCH]
                embedded = vectors.embed(self.embedder(), space, [text for _, text in batch], advance)
                with self.database.write() as connection:
                    lock_graph(connection, shelf.graph_id)
                    embeddings.store_vectors(connection, shelf, batch, embedded)
                    if space == Space(space.model):
                        adopt_text_model(connection, shelf.graph_id, space.model)

    def _index(self, shelf: Shelf) -> None:
        with self.database.write() as connection:
            if vector_search.needs_index(connection, shelf):
                with self.progress.task("Indexing the embeddings, which is done once for a large graph"):
                    vector_search.build_index(connection, shelf)


def _missing(connection: Connection, shelf: Shelf) -> list[tuple[int, str]]:
    if shelf.kind != "key":
        return embeddings.missing_phrases(connection, shelf)
    from cekfa.learn.retrieval import key_texts

    return [
        (2 * fact_id + side, key)
        for fact_id, *phrases in embeddings.facts_missing_keys(connection, shelf)
        for side, key in enumerate(key_texts(*phrases))
    ]
