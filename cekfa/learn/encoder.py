"""The first stage: phrases to vectors (eq. 7 and 8), and a scorer over them (eq. 9).

A phrase's vector is its text's vector plus a learned row that starts at zero. Training that sum is
training a table initialised from the text, and a phrase with no row still has a vector.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cekfa.core.settings import Settings
from cekfa.learn.convolutions import ConvE, ResNet
from cekfa.learn.groups import sum_by
from cekfa.learn.known import Batch, Phrases
from cekfa.learn.randomness import Dropout, uniform
from cekfa.learn.scorers import ComplEx, Gated, PairRE, RotatE, Scorer, TransE

SCORERS: dict[str, type[Scorer]] = {
    "gated": Gated,
    "transe": TransE,
    "complex": ComplEx,
    "conve": ConvE,
    "rotate": RotatE,
    "pairre": PairRE,
    "resnet": ResNet,
}

_LOG_ODDS_OF_ANY_CANDIDATE = -9.0


@dataclass(frozen=True)
class Rows:
    """Each snapshot phrase's row in the model's tables. Row 0 is for phrases that the model never saw.

    Both tensors end in an extra 0, so that the index -1 of a phrase outside the snapshot finds it.
    """

    phrases: Phrases
    nouns: Tensor
    relations: Tensor


class Standardise(nn.Module):
    """Centres vectors, and scales them all alike to unit variance."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(()))

    def fit(self, vectors: Tensor) -> None:
        self.mean.copy_(vectors.mean(0))
        self.scale.copy_((vectors - self.mean).square().mean().clamp(min=1e-4).rsqrt())

    def forward(self, vectors: Tensor) -> Tensor:
        return torch.addcmul(-self.mean * self.scale, vectors, self.scale)


class SidedMap(nn.Module):
    """Relation text to a vector, with one output layer for asking tails and one for asking heads."""

    def __init__(self, text_width: int, hidden: int, width: int, dropout: float) -> None:
        super().__init__()
        self.standardise = Standardise(text_width)
        self.hidden = nn.Sequential(Dropout(dropout), nn.Linear(text_width, hidden), nn.ReLU())
        self.outputs = nn.ModuleList([nn.Linear(hidden, width), nn.Linear(hidden, width)])

    def forward(self, text: Tensor, side: Tensor) -> Tensor:
        heads = int(side.sum())
        if heads in (0, len(side)) and not self.training:
            return self.outputs[min(heads, 1)](self.hidden(self.standardise(text)))
        order = side.argsort(stable=True)
        parts = self.hidden(self.standardise(text.index_select(0, order))).split([len(side) - heads, heads])
        vectors = torch.cat([output(part) for output, part in zip(self.outputs, parts, strict=True)])
        return vectors.index_select(0, order.argsort())


class Encoder(nn.Module):
    def __init__(self, settings: Settings, *, text_width: int, nouns: int, relations: int) -> None:
        super().__init__()
        self.settings = settings
        self.text_width = text_width
        options = self.options = settings.encoder
        dimensions = text_width if options.initialisation == "tokens" else options.dimensions
        self.scorer = SCORERS[settings.scorer](dimensions, options)
        noun_width = dimensions * self.scorer.noun_parts
        relation_width = dimensions * self.scorer.relation_parts
        self._noun_scale, self._relation_scale, self._prior = 1.0, 1.0, 0.0
        if options.initialisation == "sentence":
            self._noun_scale, self._relation_scale = self.scorer.scales()
            # A binary loss would spend its first epochs learning that nearly every candidate is wrong.
            self._prior = _LOG_ODDS_OF_ANY_CANDIDATE if self.scorer.loss == "binary" else 0
            self.noun_standardise = Standardise(text_width)
            self.noun_map = nn.Linear(text_width, noun_width, bias=False)
            self.relation_map = SidedMap(text_width, options.hidden, relation_width, options.text_dropout)
        # The last column is the noun's bias as a candidate.
        self.noun_table = _table(nouns + 1, noun_width + 1)
        has_table = options.relation_table or options.initialisation != "sentence"
        self.relation_table = _table(2 * (relations + 1), relation_width) if has_table else None

    @torch.no_grad()
    def initialise(self, phrases: Phrases) -> None:
        snapshot = phrases.snapshot
        if self.options.initialisation == "sentence":
            self.noun_standardise.fit(phrases.noun_text[: snapshot.nouns.known])
            self.relation_map.standardise.fit(phrases.relation_text[: snapshot.relations.known])
        elif self.options.initialisation == "random" and self.relation_table is not None:
            spread = 1 / math.sqrt(self.scorer.dimensions)
            self.noun_table.weight[1:, :-1].normal_(std=spread)
            self.relation_table.weight[2:].normal_(std=spread)

    def nouns(self, rows: Rows, indexes: Tensor, text: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Vectors [n, width] and biases [n]. Phrases outside the snapshot need their `text` vectors."""
        phrases = rows.phrases
        if text is None:
            text = phrases.noun_vectors[self.settings.initial_space()].index_select(0, indexes)
        vectors, bias = self._own_nouns(rows.nouns[indexes], text)
        if self.options.noun_averaging:
            vectors = average_with_neighbours(vectors, *self._alias_sums(rows, indexes))
        return vectors, bias

    def relations(self, rows: Rows, batch: Batch, neighbours: Tensor | None) -> Tensor:
        """Vectors [b, width] for the batch's relations, given their canonical neighbours [b, m]."""
        side = batch.side if self.options.inverse_relations else torch.zeros_like(batch.side)
        spaces = [self.settings.initial_space(), self.settings.initial_space(inverse=True)]
        texts = [batch.relations.vectors[space] for space in spaces]
        vectors = self._own_relations(rows.relations[batch.relations.indexes], texts, side)
        if neighbours is not None:
            others, count = neighbours.flatten(), neighbours.shape[1]
            texts = [rows.phrases.relation_vectors[space][others] for space in spaces]
            other_vectors = self._own_relations(rows.relations[others], texts, side.repeat_interleave(count))
            sums = other_vectors.unflatten(0, neighbours.shape).sum(dim=1)
            vectors = average_with_neighbours(vectors, sums, torch.full_like(side, count))
        if self.options.inverse_relations:
            return vectors
        return torch.where(batch.side[:, None] == 1, self.scorer.inverse(vectors), vectors)

    def scores(self, queries: Tensor, candidates: Tensor, bias: Tensor) -> Tensor:
        """[b, c], for candidates [c, width] that the batch shares."""
        return self.scorer.match(queries, candidates[None]).add_(self.offsets(bias))

    def offsets(self, bias: Tensor) -> Tensor:
        """[c]: the part of each candidate's score that no query changes."""
        return bias + self._prior if self.scorer.has_bias else torch.full_like(bias, self._prior)

    def _alias_sums(self, rows: Rows, indexes: Tensor) -> tuple[Tensor, Tensor]:
        """The sum [n, width] and number [n] of each noun's aliases, but for those of held-out facts alone."""
        phrases, known = rows.phrases, rows.phrases.snapshot.nouns.known
        clusters, own_cluster = phrases.cluster_of(indexes).unique(return_inverse=True)
        owners, members = phrases.aliases.members(clusters)
        counted = (members < known) & (phrases.aliases.sizes[clusters[owners]] > 1)
        owners, members = owners[counted], members[counted]
        text = phrases.noun_vectors[self.settings.initial_space()][members]
        # A last row of zeros stands for a noun that is not among the members.
        vectors = functional.pad(self._own_nouns(rows.nouns[members], text)[0], (0, 0, 0, 1))
        places = torch.full_like(rows.nouns, len(members))
        places[members] = torch.arange(len(members), device=members.device)
        sums = sum_by(owners, vectors[:-1], len(clusters)).index_select(0, own_cluster)
        counts = torch.bincount(owners, minlength=len(clusters))[own_cluster]
        own = places[indexes]
        return sums - vectors.index_select(0, own), counts - (own < len(members)).long()

    def _own_nouns(self, table_rows: Tensor, text: Tensor) -> tuple[Tensor, Tensor]:
        learned, bias = self.noun_table(table_rows).split([self.noun_table.embedding_dim - 1, 1], dim=1)
        vectors = self._sometimes(learned)
        if self.options.initialisation == "sentence":
            vectors = (vectors + self.noun_map(self.noun_standardise(text))) * self._noun_scale
        elif self.options.initialisation == "tokens":
            vectors = vectors + text.repeat(1, self.scorer.noun_parts)
        return vectors, bias[:, 0]

    def _own_relations(self, table_rows: Tensor, texts: list[Tensor], side: Tensor) -> Tensor:
        parts = []
        if self.relation_table is not None:
            parts.append(self._sometimes(self.relation_table(2 * table_rows + side)))
        if self.options.initialisation == "sentence":
            parts.append(self.relation_map(texts[0], side))
        elif self.options.initialisation == "tokens":
            parts.append(
                torch.where(side[:, None] == 0, texts[0], texts[1]).repeat(1, self.scorer.relation_parts)
            )
        return self.scorer.averageable(sum(parts[1:], parts[0]) * self._relation_scale)

    def _sometimes(self, learned: Tensor) -> Tensor:
        if not self.training or not self.options.table_dropout:
            return learned
        return learned * (uniform(len(learned), learned.device)[:, None] >= self.options.table_dropout)


def average_with_neighbours(vectors: Tensor, sums: Tensor, counts: Tensor) -> Tensor:
    """Eq. 7 and 8: half a phrase's vector [n, d] and half the mean of its `counts` [n] neighbours, if any."""
    means = sums / counts.clamp(min=1)[:, None]
    return torch.where(counts[:, None] > 0, (vectors + means) / 2, vectors)


def _table(rows: int, width: int) -> nn.Embedding:
    # NumPy's zeros cost nothing until they are touched, and loading a model replaces them untouched.
    zeros = torch.from_numpy(np.zeros((rows, width), np.float32))
    return nn.Embedding.from_pretrained(zeros, freeze=False, sparse=True)
