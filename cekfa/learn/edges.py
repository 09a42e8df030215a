"""Facts as directed edges, each of which is a query with its answer."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from cekfa.learn.groups import spans


@dataclass(frozen=True)
class Edges:
    """Facts read both ways. Edge 2f asks for fact f's tail (side 0), and edge 2f + 1 for its head."""

    source: Tensor
    relation: Tensor
    side: Tensor
    target: Tensor

    @classmethod
    def of(cls, facts: Tensor) -> "Edges":
        ends = facts[:, [0, 2]]
        side = torch.arange(2 * len(facts), device=facts.device) % 2
        return cls(ends.flatten(), facts[:, 1].repeat_interleave(2), side, ends.flip(1).flatten())

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, index: Tensor | slice) -> "Edges":
        return Edges(self.source[index], self.relation[index], self.side[index], self.target[index])

    def batches(self, size: int) -> Iterator["Edges"]:
        return (self[start : start + size] for start in range(0, len(self), size))


class Answers:
    """The targets of these edges, by the query that they answer."""

    def __init__(self, edges: Edges, relation_count: int) -> None:
        self._targets = edges.target
        self._relation_count = relation_count
        self._queries, self._order = self._number(edges.source, edges.relation, edges.side).sort(stable=True)

    def to(self, nouns: Tensor, relations: Tensor, side: Tensor) -> tuple[Tensor, Tensor]:
        """(query, noun) for each answer to exactly these phrases."""
        asked = self._number(nouns, relations, side).masked_fill((nouns < 0) | (relations < 0), -1)
        starts = torch.searchsorted(self._queries, asked)
        queries, positions = spans(starts, torch.searchsorted(self._queries, asked, right=True) - starts)
        return queries, self._targets[self._order[positions]]

    def distinct_queries(self) -> Tensor:
        """One edge for each distinct (phrase, relation, side)."""
        counts = self._queries.unique_consecutive(return_counts=True)[1]
        return self._order[counts.cumsum(0) - 1]

    def _number(self, nouns: Tensor, relations: Tensor, side: Tensor) -> Tensor:
        return (nouns * self._relation_count + relations) * 2 + side
