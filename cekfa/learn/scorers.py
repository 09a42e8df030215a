"""Scorers (eq. 9): how well a tail fits a head and a relation, given their vectors.

Shapes: b queries, c candidates, d dimensions. Candidates are [1, c, width] when the batch shares them,
and [b, c, width] when each query has its own.
"""

import math
from collections.abc import Sequence
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from cekfa.core.settings import EncoderSettings
from cekfa.learn.randomness import Dropout

LossName = Literal["softmax", "binary", "adversarial"]

_CELLS = 1 << 19


class Scorer(nn.Module):
    """Scores by a dot product with the query's vector, unless a subclass matches otherwise."""

    loss: ClassVar[LossName]
    noun_parts: ClassVar[int] = 1  # a noun's width, in multiples of d
    relation_parts: ClassVar[int] = 1
    has_bias: ClassVar[bool] = False

    def __init__(self, dimensions: int, settings: EncoderSettings) -> None:
        super().__init__()
        self.dimensions = dimensions
        self.margin = settings.margin

    def scales(self) -> tuple[float, float]:
        """Factors for nouns and relations of unit variance, so that training starts where the loss bends."""
        return 1, 1

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        raise NotImplementedError

    def match(self, queries: Tensor, tails: Tensor) -> Tensor:
        """[b, c]"""
        return queries @ tails[0].T if len(tails) == 1 else (tails @ queries[:, :, None])[:, :, 0]

    def add_match(self, total: Tensor, queries: Tensor, tails: Tensor, weight: float) -> None:
        """Adds `weight` times the match of shared candidates [c, width] to `total` [b, c]."""
        total.addmm_(queries, tails.T, alpha=weight)

    def joined(self, tails: Sequence[Tensor]) -> Tensor:
        """These chunks of candidates as [c, width], laid out in memory as `match` reads them fastest."""
        return torch.cat([chunk.T.contiguous() for chunk in tails], dim=1).T

    def averageable(self, relations: Tensor) -> Tensor:
        """The form in which relations are averaged with their neighbours, and reach `query`."""
        return relations

    def inverse(self, relations: Tensor) -> Tensor:
        """The relations that ask for heads when inverse relations have no vectors of their own."""
        return relations


class Gated(Scorer):
    loss = "softmax"
    relation_parts = 2
    has_bias = True

    def __init__(self, dimensions: int, settings: EncoderSettings) -> None:
        super().__init__(dimensions, settings)
        self.dropout = Dropout(settings.dropout)
        self.mix = nn.Sequential(
            nn.Linear(2 * dimensions, settings.hidden), nn.ReLU(), nn.Linear(settings.hidden, dimensions)
        )

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        gate, shift = relations.chunk(2, dim=-1)
        heads = self.dropout(heads)
        query = heads * (1 + gate) / 2 + shift + self.mix(torch.cat([heads, shift], dim=-1))
        return self.dropout(query) / math.sqrt(self.dimensions)


class ComplEx(Scorer):
    """Re(<h, r, conj(t)>). A vector is its real half, then its imaginary half."""

    loss = "adversarial"
    noun_parts = 2
    relation_parts = 2

    def scales(self) -> tuple[float, float]:
        return self.dimensions**-0.25, 1

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        return _complex_product(heads, relations)

    def inverse(self, relations: Tensor) -> Tensor:
        return _conjugate(relations)


class DistanceScorer(Scorer):
    """The margin less a distance."""

    loss = "adversarial"

    def distance(self, queries: Tensor, tails: Tensor) -> Tensor:
        """[b, 1, width] and [b or 1, c, width] to [b, c]"""
        raise NotImplementedError

    def add_match(self, total: Tensor, queries: Tensor, tails: Tensor, weight: float) -> None:
        total.add_(self.match(queries, tails[None]), alpha=weight)

    def joined(self, tails: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(tails))

    def match(self, queries: Tensor, tails: Tensor) -> Tensor:
        # The differences are [b, c, width], so they are made a few candidates at a time.
        cells = _CELLS * (256 if queries.is_cuda else 1)
        chunks = tails.split(max(cells // queries.numel(), 1), dim=1)
        return self.margin - torch.cat([self.distance(queries[:, None], chunk) for chunk in chunks], dim=1)


class TransE(DistanceScorer):
    """|h + r - t|, in the L1 norm."""

    def scales(self) -> tuple[float, float]:
        return self.margin / self.dimensions, self.margin / self.dimensions

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        return heads + relations

    def distance(self, queries: Tensor, tails: Tensor) -> Tensor:
        return (queries - tails).abs().sum(-1)

    def inverse(self, relations: Tensor) -> Tensor:
        return -relations


class RotatE(DistanceScorer):
    """The sum of the moduli of h * r - t, where r is given as angles."""

    noun_parts = 2

    def scales(self) -> tuple[float, float]:
        return self.margin / self.dimensions, 1

    def averageable(self, relations: Tensor) -> Tensor:
        return torch.cat([relations.cos(), relations.sin()], dim=-1)

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        return _complex_product(heads, relations)

    def distance(self, queries: Tensor, tails: Tensor) -> Tensor:
        (query_real, query_imaginary), (real, imaginary) = queries.chunk(2, dim=-1), tails.chunk(2, dim=-1)
        # The modulus has no gradient at zero.
        return ((query_real - real).square() + (query_imaginary - imaginary).square() + 1e-12).sqrt().sum(-1)

    def inverse(self, relations: Tensor) -> Tensor:
        return _conjugate(relations)


class PairRE(DistanceScorer):
    """|h * r_head - t * r_tail| in the L1 norm, where h and t have unit length."""

    relation_parts = 2

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        for_head, for_tail = relations.chunk(2, dim=-1)
        return torch.cat([functional.normalize(heads, dim=-1) * for_head, for_tail], dim=-1)

    def distance(self, queries: Tensor, tails: Tensor) -> Tensor:
        scaled_head, for_tail = queries.chunk(2, dim=-1)
        return (
            torch.addcmul(scaled_head, functional.normalize(tails, dim=-1), for_tail, value=-1).abs().sum(-1)
        )

    def inverse(self, relations: Tensor) -> Tensor:
        return relations.roll(self.dimensions, dims=-1)


def _complex_product(left: Tensor, right: Tensor) -> Tensor:
    (a, b), (c, d) = left.chunk(2, dim=-1), right.chunk(2, dim=-1)
    return torch.cat([a * c - b * d, a * d + b * c], dim=-1)


def _conjugate(numbers: Tensor) -> Tensor:
    real, imaginary = numbers.chunk(2, dim=-1)
    return torch.cat([real, -imaginary], dim=-1)
