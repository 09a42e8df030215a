"""The candidates that the first stage hands to the second."""

from functools import cached_property

import torch
from torch import Tensor

from cekfa.learn.groups import look_up
from cekfa.learn.known import Batch, Known, Phrases
from cekfa.learn.neighbours import largest


class Shortlist:
    """The best c nouns for each of b queries. Known answers and phrases with no fact are never among them."""

    def __init__(
        self, known: Known, batch: Batch, log_probabilities: Tensor, order: Tensor, count: int
    ) -> None:
        """`order` [b, nouns] chooses the candidates, and ranks every other noun after them."""
        self.known_answers = known.answers.to(batch.nouns.indexes, batch.relations.indexes, batch.side)
        self.first_stage = log_probabilities
        self.order = order
        # Hiding in place and putting back is much cheaper than a copy of the matrix.
        answers, factless = order[self.known_answers], order[:, known.factless]
        order[self.known_answers] = order[:, known.factless] = -torch.inf
        self.prior, self.nouns = largest(order, count)
        order[self.known_answers], order[:, known.factless] = answers, factless
        self.encoder = log_probabilities.gather(1, self.nouns)
        self.queries = (
            torch.arange(len(batch), device=order.device)[:, None].expand_as(self.nouns).contiguous()
        )

    def answers(self, phrases: Phrases, targets: Tensor) -> Tensor:
        """[b, c]: whether each candidate is its query's target, or an alias of it."""
        return self.prior.isfinite() & phrases.same_cluster(self.nouns, targets[:, None])

    def slots(self, queries: Tensor, nouns: Tensor) -> Tensor:
        """query * c + candidate for each pair, or -1 where the noun is not on that query's list."""
        return look_up(*self._sorted_cells, queries * self.order.shape[1] + nouns, -1)

    @cached_property
    def _sorted_cells(self) -> tuple[Tensor, Tensor]:
        cells = (self.queries * self.order.shape[1] + self.nouns).flatten().sort()
        return cells.values, cells.indices
