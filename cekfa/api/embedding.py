"""Phrases as vectors: snapshots for models to read, and the nearest phrases."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cekfa.api.base import GraphBase
from cekfa.api.checks import check_top, checked_phrase
from cekfa.core.answers import SimilarPhrase
from cekfa.core.models import DEFAULT_TOP
from cekfa.core.phrases import Kind
from cekfa.core.settings import DEFAULT_TEXT_MODEL, Settings
from cekfa.store.graphs import require_graph
from cekfa.store.phrases import find_phrase

if TYPE_CHECKING:
    import numpy as np

    from cekfa.api.snapshots import Snapshots
    from cekfa.core.snapshot import Snapshot
    from cekfa.learn.text import Embedder


class Embedding(GraphBase):
    def similar(
        self, phrase: str, *, relations: bool = False, top: int = DEFAULT_TOP
    ) -> tuple[SimilarPhrase, ...]:
        """The other noun phrases (or relation phrases) that are nearest to any text, by cosine similarity."""
        import numpy as np

        from cekfa.store import embeddings, vector_search

        phrase = checked_phrase(phrase, "phrase")
        check_top(top)
        kind: Kind = "relation" if relations else "noun"
        with self._database.read() as connection:
            graph = require_graph(connection, self.name)
            own = find_phrase(connection, graph.id, kind, phrase)
        settings = Settings(text_model=graph.text_model or DEFAULT_TEXT_MODEL)
        shelf = embeddings.Shelf(graph.id, kind, settings.text_space.name)
        all_stored = self._snapshots().embed_kind(kind, settings.text_space)
        with self._database.read() as connection:
            _, vectors = embeddings.read_vectors(connection, shelf, np.array([own.id] if own else []))
        if not len(vectors):
            vectors = self._embedder("cpu").embed(settings.text_space, [own.text if own else phrase])
        if all_stored:
            with self._database.read() as connection:
                found = vector_search.nearest(connection, shelf, vectors[0], top + 1)
            pairs = [(str(near.text), near.similarity) for near in found]
        else:
            pairs = self._nearest_in_memory(settings, kind, vectors, top + 1)
        return tuple(SimilarPhrase(*pair) for pair in pairs if own is None or pair[0] != own.text)[:top]

    def _snapshot(
        self, settings: Settings, *, splits: Sequence[str] = ("valid",), device: str | None = None
    ) -> "Snapshot":
        """Embeds what is new, then reads the facts, their phrases, and those of these held-out splits."""
        snapshots = self._snapshots(device)
        snapshots.embed_new(settings, splits)
        with self._database.read() as connection:
            return snapshots.read(connection, require_graph(connection, self.name), settings, splits)

    def _snapshots(self, device: str | None = None) -> "Snapshots":
        from cekfa.api.snapshots import Snapshots

        return Snapshots(self._database, self.name, self._progress, lambda: self._embedder(device))

    def _embedder(self, device: str | None) -> "Embedder":
        from cekfa.learn.devices import choose_device
        from cekfa.learn.text import Embedder

        chosen = choose_device(device)
        return self._embedders.setdefault(str(chosen), Embedder(chosen))

    @cached_property
    def _embedders(self) -> dict[str, "Embedder"]:
        return {}

    def _nearest_in_memory(
        self, settings: Settings, kind: Kind, vectors: "np.ndarray", count: int
    ) -> list[tuple[str, float]]:
        """For a read-only role, while the database lacks some of the vectors."""
        from cekfa.learn.neighbours import nearest

        vocabulary = self._snapshot(settings, splits=()).vocabulary(kind)
        similarities, indexes = nearest(vectors, vocabulary.vectors[settings.text_space.name], count)
        return [
            (vocabulary.texts[at], float(near)) for at, near in zip(indexes[0], similarities[0], strict=True)
        ]
