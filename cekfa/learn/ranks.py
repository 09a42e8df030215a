"""Ranks under CaRe's protocol, and the figures made from them."""

import torch
from torch import Tensor

from cekfa.core.quality import Metrics


def cluster_scores(scores: Tensor, clusters: Tensor) -> Tensor:
    """[b, nouns] to [b, labels]: a cluster scores as its best member. A label with no member gets NaN."""
    ordered = scores.nan_to_num(nan=-torch.inf, posinf=torch.inf, neginf=-torch.inf)
    best = torch.full_like(scores, torch.nan)
    return best.scatter_reduce_(1, clusters.expand_as(scores), ordered, "amax", include_self=False)


def filtered_ranks(by_cluster: Tensor, answers: Tensor, skipped: tuple[Tensor, Tensor]) -> Tensor:
    """[b]: 1, plus the other clusters that score above the answer's, plus half of those that tie.

    `skipped` holds (query, cluster) pairs that do not count. The answer's own cluster always does.
    """
    count = by_cluster.shape[1]
    own = by_cluster.gather(1, answers[:, None])
    ranks = 0.5 + ((by_cluster > own).count_nonzero(dim=1) + (by_cluster >= own).count_nonzero(dim=1)) / 2
    pairs = (skipped[0] * count + skipped[1]).unique()
    queries, clusters = pairs // count, pairs % count
    rival, bar = by_cluster[queries, clusters], own[queries, 0]
    counted = ((rival > bar).float() + (rival >= bar).float()) / 2
    return ranks.index_add(0, queries, -counted * (clusters != answers[queries]))


def metrics(ranks: Tensor) -> Metrics:
    ranks = ranks.double()
    hits = [(ranks <= limit).double().mean().item() for limit in (1, 3, 10)]
    return Metrics(len(ranks), ranks.reciprocal().mean().item(), ranks.mean().item(), *hits)
