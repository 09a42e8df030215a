"""Known facts whose keys read like a query (eq. 3 to 6), for the cross-encoder."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from cekfa.core.phrases import words
from cekfa.core.snapshot import NearestKeys
from cekfa.learn.known import Batch, Known
from cekfa.learn.neighbours import nearest_rows, unit_vectors
from cekfa.learn.text import Embedder


def key_texts(head: str, relation: str, tail: str) -> tuple[str, str]:
    """Eq. 3: the keys that ask for a fact's tail and for its head."""
    return f"{head} {relation} [ENT2]", f"[ENT1] {relation} {tail}"


class KnownFacts:
    """Facts are given as their indexes in the snapshot."""

    def __init__(self, known: Known, embedder: Embedder) -> None:
        self._known = known
        self._embedder = embedder
        self._snapshot = known.phrases.snapshot
        self._settings = known.phrases.settings

    def for_queries(self, batch: Batch, nearest: NearestKeys | None = None) -> list[list[int]]:
        texts = _keys(batch)
        space = self._settings.key_space
        if space is None:
            return self._distinct(self._by_words(texts))
        vectors = self._embedder.embed(space, texts)
        if nearest:
            return self._distinct(torch.from_numpy(nearest(vectors, self._wanted)) // 2)
        return self._distinct(self._by_vectors(unit_vectors(vectors, self._known.phrases.device)))

    def for_training(self, edges: Tensor) -> list[list[int]]:
        """For the queries of these known edges. None retrieves its own fact, by either of its keys."""
        if self._settings.key_space is None:
            found = self._by_words(_keys(self._known.phrases.batch(self._known.edges[edges])))
        else:
            found = self._by_vectors(self._vectors[edges])
        return self._distinct(found.masked_fill(found == self._known.fact_indexes[edges // 2, None], -1))

    def sentence(self, facts: Sequence[int]) -> str:
        nouns, relations = self._snapshot.nouns.texts, self._snapshot.relations.texts
        triples = self._snapshot.facts[list(facts)].tolist()
        return "; ".join(
            f"{nouns[head]} {relations[relation]} {nouns[tail]}" for head, relation, tail in triples
        )

    @property
    def _wanted(self) -> int:
        # Each fact has two keys, and one fact may have to be hidden.
        return min(2 * self._settings.cross_encoder.known_facts + 2, len(self._known.edges))

    def _distinct(self, found: Tensor) -> list[list[int]]:
        count = self._settings.cross_encoder.known_facts
        return [[fact for fact in dict.fromkeys(row) if fact >= 0][:count] for row in found.tolist()]

    def _by_vectors(self, queries: Tensor) -> Tensor:
        """Eq. 4 and 5."""
        return self._known.fact_indexes[nearest_rows(queries, self._vectors, self._wanted)[1] // 2]

    def _by_words(self, texts: list[str]) -> Tensor:
        phrases = self._known.phrases
        if self._settings.cross_encoder.retrieval == "none":
            return phrases.indexes([[-1]] * len(texts))
        edges = self._bm25.retrieve(
            [words(text) for text in texts], k=self._wanted, show_progress=False
        ).documents
        return self._known.fact_indexes[phrases.indexes(edges) // 2]

    @cached_property
    def _vectors(self) -> Tensor:
        assert self._snapshot.key_vectors is not None
        by_fact = self._snapshot.key_vectors.reshape(len(self._snapshot.facts), 2, -1)
        return unit_vectors(
            by_fact[self._known.fact_indexes.cpu().numpy()].reshape(-1, by_fact.shape[2]),
            self._known.phrases.device,
        )

    @cached_property
    def _bm25(self) -> Any:
        import bm25s

        nouns, relations = self._snapshot.nouns.texts, self._snapshot.relations.texts
        triples = self._snapshot.facts[self._known.fact_indexes.cpu().numpy()].tolist()
        keys = (key for h, r, t in triples for key in key_texts(nouns[h], relations[r], nouns[t]))
        index = bm25s.BM25()
        index.index([words(key) for key in keys], show_progress=False)
        return index


def _keys(batch: Batch) -> list[str]:
    queries = zip(batch.nouns.texts, batch.relations.texts, batch.side.tolist(), strict=True)
    return [key_texts(noun, relation, noun)[side] for noun, relation, side in queries]
