"""What the known facts say around a query: phrases like its own, and the facts that those have."""

from functools import cached_property

import torch
from torch import Tensor

from cekfa.core.phrases import Kind
from cekfa.core.snapshot import NearestPhrases
from cekfa.learn.groups import sum_by_key
from cekfa.learn.known import Batch, Known
from cekfa.learn.neighbours import Products, largest

# Hubs are read only up to these many facts, the latest ones.
_OWN_FACTS = 1024
_FACTS_OF_OTHERS = 48
# The cosine with the graph's nearest phrase, for text that means nothing to it and for text that does.
_STRANGE, _FAMILIAR = 0.4, 0.65


class Neighbourhood:
    """For a batch of b queries. Flat tensors have one entry for each retrieved edge."""

    def __init__(self, known: Known, batch: Batch, nearest: NearestPhrases | None = None) -> None:
        phrases = self.phrases = known.phrases
        self.known = known
        self.batch = batch
        self.noun_cosines = Products(batch.nouns.vectors[phrases.settings.text_space], phrases.noun_text)
        self.relation_cosines = Products(
            batch.relations.vectors[phrases.settings.text_space], phrases.relation_text
        )
        self.words = phrases.words.shared(batch.nouns.texts)
        self._nouns = batch.nouns.indexes
        self._clusters = phrases.cluster_of(self._nouns)

        self._nearest = nearest
        self._text_neighbours = self._closest("noun", self.noun_cosines)
        queries, similar = self._similar_phrases()
        limits = torch.where(similar == self._nouns[queries], _OWN_FACTS, _FACTS_OF_OTHERS)
        via, self.edge_indexes = known.leaving.members(similar, limits)
        self.queries = queries[via]
        self.edges = known.edges[self.edge_indexes]
        self.is_own = self.edges.source == self._nouns[self.queries]
        self.is_alias = self.is_alias_of_query(self.queries, self.edges.source)
        self.same_side = self.edges.side == batch.side[self.queries]
        wording = self.relation_cosines.at(self.queries, self.edges.relation)
        self.weight = likeness(self.affinity(queries, similar)[via], wording, self.same_side)

    def is_alias_of_query(self, queries: Tensor, nouns: Tensor) -> Tensor:
        return self.phrases.clusters[nouns] == self._clusters[queries]

    def affinity(self, queries: Tensor, nouns: Tensor) -> Tensor:
        """From 0 to 1: how far a noun can stand in for the query's phrase."""
        of_query, of_noun = self.words.shares(queries, nouns)
        by_text = torch.maximum(self.noun_cosines.at(queries, nouns).clamp(min=0) ** 3, of_query * of_noun)
        return by_text.maximum(0.8 * self.is_alias_of_query(queries, nouns)).clamp(max=1)

    @cached_property
    def two_hops(self) -> tuple[Tensor, Tensor, Tensor]:
        """Adamic-Adar from the query's phrase and its aliases: (query, noun, score) where it is not 0."""
        count = self.phrases.noun_count
        pairs = (self.queries * count + self.edges.target)[self.is_alias].unique()
        queries, middles = pairs // count, pairs % count
        owners, onward = self.known.leaving.members(middles, _FACTS_OF_OTHERS)
        weights = 1 / torch.log(2.0 + self.known.degree[middles])
        cells, scores = sum_by_key(queries[owners] * count + self.known.edges.target[onward], weights[owners])
        return cells // count, cells % count, scores

    def boosted(self, log_probabilities: Tensor) -> Tensor:
        """The encoder's scores [b, nouns], raised where the known facts point. It chooses the shortlist."""
        count = self.phrases.noun_count
        linked, weights = sum_by_key(self.queries * count + self.edges.target, self.weight)
        queries, nouns, closeness = self.two_hops
        boosted = log_probabilities.flatten().index_add(
            0, self.words.cells, 2 * self.words.shares_of_queries()
        )
        boosted.index_add_(0, queries * count + nouns, 0.7 * closeness.clamp(max=1))
        return boosted.index_add_(0, linked, 0.8 * torch.log1p(20 * weights)).view_as(log_probabilities)

    def closest(self, kind: Kind) -> tuple[Tensor, Tensor]:
        """The graph's phrases that read most like the query's: indexes and cosines [b, k], nearest first."""
        cosines = self.noun_cosines if kind == "noun" else self.relation_cosines
        found = self._text_neighbours if kind == "noun" else self._relation_neighbours
        queries = torch.arange(len(found), device=found.device).repeat_interleave(found.shape[1])
        return found, cosines.at(queries, found.flatten().clamp(min=0)).view_as(found).where(found >= 0, 0)

    @cached_property
    def familiarity(self) -> Tensor:
        """[b], from 0 to 1. It falls below 1 when a phrase of the query resembles none in the graph."""
        result = torch.ones(len(self.batch), device=self.phrases.device)
        asked: dict[Kind, Tensor] = {"noun": self._nouns, "relation": self.batch.relations.indexes}
        for kind, indexes in asked.items():
            if ((indexes < 0) | (indexes >= self.phrases.snapshot.vocabulary(kind).known)).any():
                result *= ((self.closest(kind)[1][:, 0] - _STRANGE) / (_FAMILIAR - _STRANGE)).clamp(0, 1)
        return result

    @cached_property
    def _relation_neighbours(self) -> Tensor:
        return self._closest("relation", self.relation_cosines)

    def _closest(self, kind: Kind, cosines: Products) -> Tensor:
        known = self.phrases.snapshot.vocabulary(kind).known
        count = min(self.phrases.settings.evidence.similar_phrases + 1, known)
        if self._nearest:
            return self.phrases.indexes(self._nearest(kind, cosines.queries.cpu().numpy(), count))
        if len(self.batch) > 1 or self.phrases.device.type != "cpu":
            return largest(cosines.all()[:, :known], count)[1]
        # One query is bound by memory, so it scans the float16 vectors and scores only the best exactly.
        rough = self.phrases.stored_text(kind)[:known] @ cosines.queries[0].half()
        near = rough.topk(min(2 * count, known)).indices
        return near[cosines.at(torch.zeros_like(near), near).topk(count).indices][None]

    def _similar_phrases(self) -> tuple[Tensor, Tensor]:
        count = self.phrases.settings.evidence.similar_phrases
        aliases, by_words = self.phrases.aliases.padded(self._clusters, count), self.words.best(count + 1)
        found = torch.cat([self._nouns[:, None], aliases, self._text_neighbours, by_words], dim=1)
        found = found.sort(dim=1).values
        is_new = (found >= 0) & (found.diff(dim=1, prepend=found[:, :1] - 1) != 0)
        return is_new.nonzero()[:, 0], found[is_new]


def likeness(affinity: Tensor, relation_cosine: Tensor, same_side: Tensor) -> Tensor:
    """From 0 to 1: how like a query a known fact is. One with the query's phrase always counts a little."""
    return affinity * (0.25 + 0.75 * relation_cosine.clamp(0, 1) * torch.where(same_side, 1, 0.5))
