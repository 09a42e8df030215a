"""Trained encoders at work: a log-probability for every noun phrase."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cekfa.learn.encoder import Encoder, Rows
from cekfa.learn.known import Batch

_NOUNS_AT_ONCE = 2048


class Proposer:
    """Averages the scores of its encoders."""

    @torch.no_grad()
    def __init__(self, encoders: Sequence[Encoder], rows: Rows) -> None:
        self._encoders = encoders
        self._rows = rows
        chunks = torch.arange(rows.phrases.noun_count, device=rows.phrases.device).split(_NOUNS_AT_ONCE)
        self._candidates, offsets = [], []
        for encoder in encoders:
            vectors, biases = zip(*(encoder.nouns(rows, chunk) for chunk in chunks), strict=True)
            self._candidates.append(encoder.scorer.joined(vectors))
            offsets.append(encoder.offsets(torch.cat(biases)))
        self._offsets = torch.stack(offsets).mean(dim=0)

    @torch.no_grad()
    def scores(self, batch: Batch) -> Tensor:
        """Eq. 9 for all candidates: [b, nouns]."""
        phrases = self._rows.phrases
        settings = phrases.settings
        neighbours = None
        if settings.encoder.relation_neighbours:
            vectors = batch.relations.vectors[settings.neighbour_space]
            neighbours = phrases.neighbours_of(batch.relations.indexes, vectors)
        asked, text = batch.nouns.indexes, batch.nouns.vectors[settings.initial_space()]
        are_candidates = bool((asked >= 0).all())
        total = self._offsets.repeat(len(batch), 1)
        for encoder, candidates in zip(self._encoders, self._candidates, strict=True):
            heads = candidates[asked] if are_candidates else encoder.nouns(self._rows, asked, text)[0]
            queries = encoder.scorer.query(heads, encoder.relations(self._rows, batch, neighbours))
            encoder.scorer.add_match(total, queries, candidates, 1 / len(self._encoders))
        return total
