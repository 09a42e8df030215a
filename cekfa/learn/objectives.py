"""What the encoder learns from: each scorer's own loss, over a batch of known facts."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from cekfa.core.settings import Settings
from cekfa.learn.edges import Edges
from cekfa.learn.encoder import Encoder, Rows
from cekfa.learn.fitting import Fitting, Run, fit
from cekfa.learn.known import Known
from cekfa.learn.processes import process_count, process_rank
from cekfa.learn.randomness import below
from cekfa.learn.threads import useful_threads


class EncoderObjective(nn.Module):
    """Maps example numbers to their mean loss. Each process scores its share of the batch."""

    def __init__(self, encoder: Encoder, rows: Rows, known: Known, edges: Tensor | None = None) -> None:
        """An epoch goes over `edges`, or else over all the known ones."""
        super().__init__()
        self.encoder = encoder
        self._rows = rows
        self._known = known
        self._nouns = known.degree.nonzero()[:, 0]
        if edges is None:
            one_to_n = encoder.scorer.loss == "binary"
            edges = (
                known.answers.distinct_queries()
                if one_to_n
                else torch.arange(len(known.edges), device=known.degree.device)
            )
        self._examples = edges
        self._frequency = known.degree / len(known.edges)

    def __len__(self) -> int:
        return len(self._examples)

    def forward(self, examples: Tensor) -> Tensor:
        encoder, phrases = self.encoder, self._known.phrases
        whole = self._known.edges[self._examples[examples]]
        edges = whole[process_rank() :: process_count()]
        sampled = self._sample()
        candidates = torch.cat([whole.source, whole.target, sampled]).unique()
        vectors, bias = encoder.nouns(self._rows, candidates)
        heads, targets, sampled = (
            torch.searchsorted(candidates, nouns.contiguous())
            for nouns in (edges.source, edges.target, sampled)
        )
        neighbours = (
            phrases.relation_neighbours[edges.relation] if encoder.options.relation_neighbours else None
        )
        relations = encoder.relations(self._rows, phrases.batch(edges), neighbours)
        queries = encoder.scorer.query(vectors.index_select(0, heads), relations)
        if encoder.scorer.loss == "adversarial":
            positive = encoder.scorer.match(queries, vectors.index_select(0, targets)[:, None])[:, 0]
            negative = encoder.scorer.match(queries, vectors.index_select(0, sampled)[None])
            is_true = self._labels(edges, candidates)[:, sampled] > 0
            return adversarial_loss(positive, negative, is_true, encoder.options.adversarial_temperature)
        # Each candidate's chance of being in a batch. Undoing it estimates the loss over all nouns.
        expected = self._frequency[candidates] * 2 * len(whole) + len(sampled) / len(self._nouns)
        drawn = 1 - torch.exp(-expected) if len(sampled) < len(self._nouns) else torch.ones_like(expected)
        if encoder.scorer.loss == "softmax":
            return functional.cross_entropy(encoder.scores(queries, vectors, bias - drawn.log()), targets)
        labels = self._labels(edges, candidates)
        weights = torch.where(labels > 0, 1, 1 / drawn)
        scores = encoder.scores(queries, vectors, bias)
        return functional.binary_cross_entropy_with_logits(scores, labels, weights)  # eq. 12

    def _sample(self) -> Tensor:
        count = self.encoder.options.negatives
        if count == 0 or count >= len(self._nouns):
            return self._nouns
        return self._nouns[below(len(self._nouns), count, self._nouns.device)]

    def _labels(self, edges: Edges, candidates: Tensor) -> Tensor:
        """[b, c]: 1 where a candidate is a known answer."""
        queries, answers = self._known.answers.to(edges.source, edges.relation, edges.side)
        columns = torch.searchsorted(candidates, answers).clamp(max=len(candidates) - 1)
        present = candidates[columns] == answers
        labels = torch.zeros(len(edges), len(candidates), device=candidates.device)
        labels[queries[present], columns[present]] = 1
        return labels


def fit_encoders(fittings: Sequence[Fitting], settings: Settings, run: Run) -> None:
    # The paper's scorers take steps large enough to fill the cores, and some use torch's own dropout.
    together = settings.scorer == "gated" and process_count() == 1
    description = (
        f"Training {len(fittings)} encoders" if len(fittings) > 1 else f"Training {fittings[0].stage}"
    )
    fit(fittings, run.progress, description, useful_threads(run.device) if together else 1)


def adversarial_loss(positive: Tensor, negative: Tensor, is_true: Tensor, temperature: float) -> Tensor:
    """Sun et al. (2019), for scores [b] and [b, n]. Negatives that are known facts weigh nothing."""
    weights = (temperature * negative.detach()).masked_fill(is_true, -torch.inf).softmax(dim=1).nan_to_num()
    return -(functional.logsigmoid(positive) + (weights * functional.logsigmoid(-negative)).sum(1)).mean() / 2
