"""Which facts each encoder is kept from, so that later stages meet facts that it never saw."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cekfa.learn.edges import Edges
from cekfa.learn.fitting import Run
from cekfa.learn.known import Known, Phrases

_FEWEST_FACTS = 16


@dataclass(frozen=True)
class Fold:
    known: Known
    lesson: Edges  # held out to fit or select on
    check: Edges  # held out from every stage, for quality and calibration; empty if a split is supplied


def make_folds(phrases: Phrases, run: Run) -> list[Fold]:
    settings, snapshot = phrases.settings, phrases.snapshot
    total, has_validation = len(snapshot.facts), len(snapshot.valid) > 0
    size = min(total // settings.slices, settings.max_slice)
    if total < _FEWEST_FACTS or size == 0 or (has_validation and settings.reranker != "evidence"):
        return []
    count = settings.evidence.folds if settings.reranker == "evidence" else 1
    facts, order = phrases.indexes(snapshot.facts), run.shuffled(total, "folds")
    checked = (
        0 if has_validation else min(-(-size // 3), max(settings.max_validation_queries // (2 * count), 1))
    )
    folds = []
    for number in range(min(count, settings.slices)):
        held = order[number * size : (number + 1) * size]
        folds.append(
            Fold(_without(phrases, held), Edges.of(facts[held[checked:]]), Edges.of(facts[held[:checked]]))
        )
    return folds


def supplied_validation(phrases: Phrases, run: Run) -> Edges:
    """The benchmark's validation queries, or a sample of them."""
    return sample(
        Edges.of(phrases.indexes(phrases.snapshot.valid)), phrases.settings.max_validation_queries, run
    )


def sample(edges: Edges, count: int, run: Run) -> Edges:
    return edges if len(edges) <= count else edges[run.shuffled(len(edges), "validation")[:count]]


def _without(phrases: Phrases, held: Tensor) -> Known:
    kept = torch.ones(len(phrases.snapshot.facts), dtype=torch.bool, device=held.device).index_fill(
        0, held, False
    )
    return Known(phrases, kept.nonzero()[:, 0])
