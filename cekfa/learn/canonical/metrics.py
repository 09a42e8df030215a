"""Macro, micro and pairwise scores of a clustering (Galárraga et al. 2014).

A phrase may have several gold labels. Two phrases then agree when they share any label, and a phrase
counts once in each of its gold clusters for recall.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from cekfa.core.clusters import ClusterScores, Score

Phrase = TypeVar("Phrase", bound=Hashable)
_Labels = frozenset[Hashable]


def score_clusters(
    clusters: Mapping[Phrase, Hashable], gold: Mapping[Phrase, Collection[Hashable]]
) -> ClusterScores:
    """Scores the phrases in `clusters` that have a gold label. There must be at least one."""
    labelled = {phrase: frozenset(gold[phrase]) for phrase in clusters if gold.get(phrase)}
    found: dict[Hashable, list[_Labels]] = defaultdict(list)
    true: dict[Hashable, list[_Labels]] = defaultdict(list)
    for phrase, labels in labelled.items():
        found[clusters[phrase]].append(labels)
        for label in labels:
            true[label].append(frozenset([clusters[phrase]]))

    macro_precision, micro_precision = _purity(found.values())
    macro_recall, micro_recall = _purity(true.values())
    hits = sum(_agreeing_pairs(members) for members in found.values())
    found_pairs = sum(_pairs(len(members)) for members in found.values())
    true_pairs = _agreeing_pairs(labelled.values())

    macro, micro = _score(macro_precision, macro_recall), _score(micro_precision, micro_recall)
    # With no pair to judge, no pair is wrong (precision) or missed (recall).
    pairwise = _score(hits / found_pairs if found_pairs else 1.0, hits / true_pairs if true_pairs else 1.0)
    return ClusterScores(
        macro=macro,
        micro=micro,
        pairwise=pairwise,
        mean_f1=(macro.f1 + micro.f1 + pairwise.f1) / 3,
        clusters=len(found),
        gold_clusters=len(true),
        labelled=len(labelled),
        unlabelled=len(clusters) - len(labelled),
    )


def _purity(groups: Collection[Sequence[_Labels]]) -> tuple[float, float]:
    """The share of groups that agree on a label, and of members that have their group's commonest."""
    largest = [max(Counter(label for labels in group for label in labels).values()) for group in groups]
    pure = sum(size == len(group) for size, group in zip(largest, groups, strict=True))
    return pure / len(groups), sum(largest) / sum(map(len, groups))


def _agreeing_pairs(members: Iterable[_Labels]) -> int:
    counts = Counter(members)
    holders: dict[Hashable, list[_Labels]] = defaultdict(list)
    for labels in counts:
        for label in labels:
            holders[label].append(labels)
    ordered = 0
    for labels, count in counts.items():
        agreeing = {other for label in labels for other in holders[label]}
        ordered += count * (sum(counts[other] for other in agreeing) - 1)
    return ordered // 2


def _pairs(size: int) -> int:
    return size * (size - 1) // 2


def _score(precision: float, recall: float) -> Score:
    total = precision + recall
    return Score(precision, recall, 2 * precision * recall / total if total else 0.0)
