"""A snapshot on a device: its phrases, the facts that a model may read, and queries over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from cekfa.core.phrases import Kind
from cekfa.core.settings import Settings, Space
from cekfa.core.snapshot import Snapshot
from cekfa.learn.edges import Answers, Edges
from cekfa.learn.groups import Groups
from cekfa.learn.neighbours import nearest_rows, unit_vectors
from cekfa.learn.overlap import WordIndex


@dataclass(frozen=True)
class QueryPhrases:
    """One phrase for each query. The index is -1 where the snapshot lacks the phrase."""

    indexes: Tensor
    texts: Sequence[str]
    vectors: Mapping[Space, Tensor]


@dataclass(frozen=True)
class Batch:
    nouns: QueryPhrases
    relations: QueryPhrases
    side: Tensor

    def __len__(self) -> int:
        return len(self.side)


class Phrases:
    """Everything about a snapshot that does not depend on which of its facts are read."""

    def __init__(self, snapshot: Snapshot, settings: Settings, device: torch.device) -> None:
        self.snapshot = snapshot
        self.settings = settings
        self.device = device
        self.noun_count = len(snapshot.nouns)
        self.relation_count = len(snapshot.relations)
        self.clusters = self.indexes(snapshot.nouns.clusters)
        self.cluster_list: list[int] = snapshot.nouns.clusters.tolist()
        self.aliases = Groups(self.clusters, self.noun_count)
        self.noun_vectors = self._vectors("noun")
        self.relation_vectors = self._vectors("relation")
        self.noun_text = self.noun_vectors[settings.text_space]
        self.relation_text = self.relation_vectors[settings.text_space]

    def indexes(self, values: np.ndarray | Sequence) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.device)

    def floats(self, space: Space, vectors: np.ndarray) -> Tensor:
        if space.token_mean:
            return torch.tensor(vectors, device=self.device).float()
        return unit_vectors(vectors, self.device)

    def stored_text(self, kind: Kind) -> Tensor:
        """The snapshot's own float16 text vectors, on the CPU and not copied."""
        return torch.from_numpy(self.snapshot.vocabulary(kind).vectors[self.settings.text_space.name])

    def cluster_of(self, nouns: Tensor) -> Tensor:
        return self.clusters[nouns].masked_fill(nouns < 0, -1)

    def same_cluster(self, nouns: Tensor, others: Tensor) -> Tensor:
        return self.cluster_of(nouns) == self.cluster_of(others)

    @cached_property
    def words(self) -> WordIndex:
        return WordIndex(self.snapshot.nouns.texts, self.snapshot.nouns.known, self.device)

    @cached_property
    def relation_neighbours(self) -> Tensor:
        """Eq. 1 and 2 for every relation phrase: [relations, neighbours]."""
        everyone = torch.arange(self.relation_count, device=self.device)
        return self.neighbours_of(everyone, self.relation_vectors[self.settings.neighbour_space])

    def neighbours_of(self, relations: Tensor, vectors: Tensor) -> Tensor:
        known = self.relation_vectors[self.settings.neighbour_space][: self.snapshot.relations.known]
        found = nearest_rows(vectors, known, self.settings.encoder.relation_neighbours + 1)[1]
        itself_last = (found == relations[:, None]).byte().argsort(dim=1, stable=True)
        return found.gather(1, itself_last)[:, : max(found.shape[1] - 1, 1)]

    def select(self, kind: Kind, indexes: Tensor) -> QueryPhrases:
        texts = self.snapshot.vocabulary(kind).texts
        tables = self.noun_vectors if kind == "noun" else self.relation_vectors
        vectors = {space: table.index_select(0, indexes % len(table)) for space, table in tables.items()}
        return QueryPhrases(indexes, [texts[index] for index in indexes.tolist()], vectors)

    def batch(self, edges: Edges) -> Batch:
        """The queries whose answers are these edges' targets."""
        return Batch(self.select("noun", edges.source), self.select("relation", edges.relation), edges.side)

    def _vectors(self, kind: Kind) -> dict[Space, Tensor]:
        stored = self.snapshot.vocabulary(kind).vectors
        return {space: self.floats(space, stored[space.name]) for space in self.settings.spaces(kind)}


class Known:
    """The facts that a stage may read: all of the snapshot's, or all but a held-out slice."""

    def __init__(self, phrases: Phrases, fact_indexes: Tensor | None = None) -> None:
        facts = phrases.indexes(phrases.snapshot.facts)
        self.phrases = phrases
        self.fact_indexes = (
            torch.arange(len(facts), device=phrases.device) if fact_indexes is None else fact_indexes
        )
        self.edges = Edges.of(facts[self.fact_indexes])
        self.leaving = Groups(self.edges.source, phrases.noun_count)
        self.degree = self.leaving.sizes[:-1]
        self.factless = (self.degree == 0).nonzero()[:, 0]
        self.answers = Answers(self.edges, phrases.relation_count)

    def answers_up_to_aliases(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """(query, noun) for each known answer to the query's relation, asked of its phrase or an alias."""
        owners, aliases = self.phrases.aliases.members(self.phrases.cluster_of(batch.nouns.indexes))
        asked, answers = self.answers.to(aliases, batch.relations.indexes[owners], batch.side[owners])
        return owners[asked], answers

    def joins(self, nouns: Tensor, others: Tensor) -> Tensor:
        """Whether any fact joins each two phrases, or their aliases."""
        wanted, pairs = self.cluster_pairs(nouns, others), self._joined
        return pairs[torch.searchsorted(pairs, wanted).clamp(max=len(pairs) - 1)] == wanted

    def cluster_pairs(self, nouns: Tensor, others: Tensor) -> Tensor:
        """One number for each pair of clusters, which is negative where `nouns` is -1."""
        return self.phrases.cluster_of(nouns) * self.phrases.noun_count + self.phrases.clusters[others]

    @cached_property
    def times_answered(self) -> Tensor:
        """[2, nouns]: how often each noun is a tail, and a head."""
        nouns = self.phrases.noun_count
        return torch.bincount(self.edges.side * nouns + self.edges.target, minlength=2 * nouns).view(2, nouns)

    @cached_property
    def _joined(self) -> Tensor:
        return self.cluster_pairs(self.edges.source, self.edges.target).unique()
