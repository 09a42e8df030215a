"""Scoring a model on held-out facts, under CaRe's protocol."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from cekfa.core.progress import Advance, Progress
from cekfa.core.quality import Evaluation, Metrics
from cekfa.core.snapshot import HeldOut
from cekfa.learn.calibration import Calibrator, calibration
from cekfa.learn.edges import Answers, Edges
from cekfa.learn.groups import Groups
from cekfa.learn.known import Known
from cekfa.learn.listing import offers
from cekfa.learn.predictor import Predictor
from cekfa.learn.ranker import Ranker
from cekfa.learn.ranks import cluster_scores, filtered_ranks, metrics

_IN_DEGREES = {
    "0": (0, 0),
    "1": (1, 1),
    "2-5": (2, 5),
    "6-20": (6, 20),
    "21-100": (21, 100),
    "101+": (101, torch.inf),
}


@dataclass(frozen=True)
class Outcomes:
    """One entry for each query."""

    rank: Tensor
    encoder_rank: Tensor
    baseline_rank: Tensor
    all_splits_rank: Tensor
    side: Tensor
    is_joined: Tensor
    in_degree: Tensor
    # The first answer that a user would be offered.
    top_score: Tensor
    top_is_right: Tensor
    top_is_new: Tensor
    familiarity: Tensor

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        return cls(
            *(torch.cat([getattr(part, field.name) for part in parts]) for field in dataclasses.fields(cls))
        )


def evaluate(predictor: Predictor, held_out: HeldOut, progress: Progress | None = None) -> Evaluation:
    ranker = predictor.ranker
    indexes = ranker.phrases.indexes
    edges, others = Edges.of(indexes(held_out.facts)), Edges.of(indexes(held_out.all_facts))
    with (progress or Progress()).task(f"Ranking the {held_out.split} facts", len(edges)) as advance:
        outcomes = measure(ranker, edges, indexes(held_out.clusters), others, advance)
    return summarise(outcomes, held_out.split, predictor.calibrator)


def measure(
    ranker: Ranker, queries: Edges, clusters: Tensor, all_held_out: Edges, advance: Advance
) -> Outcomes:
    known, phrases = ranker.known, ranker.phrases
    baseline = _MostFrequent(known)
    held_out_answers = Answers(all_held_out, phrases.relation_count)

    def outcomes(edges: Edges) -> Outcomes:
        ranking = ranker.rank(phrases.batch(edges))
        answers = clusters[edges.target]
        asked, nouns = ranking.shortlist.known_answers
        also_asked, others = held_out_answers.to(edges.source, edges.relation, edges.side)
        skipped = asked, clusters[nouns]
        all_skipped = torch.cat([asked, also_asked]), clusters[torch.cat([nouns, others])]
        first = ranking.shortlist.first_stage
        final = cluster_scores(
            first if phrases.settings.reranker == "none" else ranking.all_scores(), clusters
        )
        top = [row[0] if row else (-1, -torch.inf) for row in offers(ranking, 1)[1]]
        top_nouns = phrases.indexes([noun for noun, _ in top])
        return Outcomes(
            rank=filtered_ranks(final, answers, skipped),
            encoder_rank=filtered_ranks(cluster_scores(first, clusters), answers, skipped),
            baseline_rank=filtered_ranks(cluster_scores(baseline.scores(edges), clusters), answers, skipped),
            all_splits_rank=filtered_ranks(final, answers, all_skipped),
            side=edges.side,
            is_joined=known.joins(edges.source, edges.target),
            in_degree=known.times_answered[edges.side, edges.target],
            top_score=torch.tensor([score for _, score in top], device=phrases.device),
            top_is_right=(clusters[top_nouns] == answers) & (top_nouns >= 0),
            top_is_new=~known.joins(edges.source, top_nouns),
            familiarity=ranking.around.familiarity,
        )

    return Outcomes.joined(ranker.over_batches(outcomes, queries, advance))


def encoder_mrr(ranker: Ranker, queries: Edges) -> float:
    """The first stage alone, by the input clusters: the figure that early stopping watches."""
    phrases, ranks = ranker.phrases, []
    for edges in queries.batches(ranker.batch_size):
        asked, nouns = ranker.known.answers.to(edges.source, edges.relation, edges.side)
        scores = cluster_scores(ranker.first_stage(phrases.batch(edges)), phrases.clusters)
        ranks.append(filtered_ranks(scores, phrases.clusters[edges.target], (asked, phrases.clusters[nouns])))
    return metrics(torch.cat(ranks)).mrr


def summarise(outcomes: Outcomes, split: str, calibrator: Calibrator | None) -> Evaluation:
    degree, is_new = outcomes.in_degree, outcomes.top_is_new
    by_degree = {name: (degree >= low) & (degree <= high) for name, (low, high) in _IN_DEGREES.items()}
    overall = new_links = None
    if calibrator:
        confidence = calibrator.confidence(outcomes.top_score, outcomes.familiarity)
        overall = calibration(confidence, outcomes.top_is_right)
        new_links = calibration(confidence[is_new], outcomes.top_is_right[is_new])
    return Evaluation(
        **vars(metrics(outcomes.rank)),
        split=split,
        baseline=metrics(outcomes.baseline_rank),
        without_reranker=metrics(outcomes.encoder_rank),
        all_splits_filtered=metrics(outcomes.all_splits_rank),
        by_direction=_by_group(outcomes.rank, {"tail": outcomes.side == 0, "head": outcomes.side == 1}),
        by_link=_by_group(outcomes.rank, {"new": ~outcomes.is_joined, "joined": outcomes.is_joined}),
        by_in_degree=_by_group(outcomes.rank, by_degree),
        by_in_degree_without_reranker=_by_group(outcomes.encoder_rank, by_degree),
        calibration=overall,
        new_link_calibration=new_links,
    )


def _by_group(ranks: Tensor, groups: Mapping[str, Tensor]) -> dict[str, Metrics]:
    return {name: metrics(ranks[inside]) for name, inside in groups.items() if inside.any()}


class _MostFrequent:
    """The baseline: a relation's commonest answers, then the commonest answers of all."""

    def __init__(self, known: Known) -> None:
        edges = known.edges
        self._targets = edges.target
        self._by_relation = Groups(2 * edges.relation + edges.side, 2 * known.phrases.relation_count)
        self._overall = known.times_answered / (known.times_answered.max() + 1)

    def scores(self, queries: Edges) -> Tensor:
        asked, edges = self._by_relation.members(2 * queries.relation + queries.side)
        ones = torch.ones(len(asked), device=asked.device)
        return self._overall[queries.side].index_put_((asked, self._targets[edges]), ones, accumulate=True)
