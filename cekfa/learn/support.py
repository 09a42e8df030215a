"""The known facts that are shown as a prediction's evidence."""

import torch
from torch import Tensor

from cekfa.learn.groups import Groups
from cekfa.learn.neighbourhood import Neighbourhood, likeness

_SHOWN = 3
_FACTS_READ = 48
# A fact about an unrelated phrase still shows what kind of thing the answer is.
_LEAST_AFFINITY = 0.1


def supporting_facts(around: Neighbourhood, queries: Tensor, nouns: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The facts of each predicted noun, or of its aliases, that are most like its query.

    Returns (prediction, fact's index in the snapshot, similarity), by prediction and then best first.
    """
    known, phrases = around.known, around.phrases
    owners, edges = known.leaving.members(nouns, _FACTS_READ)
    asked = queries[owners]
    affinity = around.affinity(asked, known.edges.target[edges]).clamp(min=_LEAST_AFFINITY)
    wording = around.relation_cosines.at(asked, known.edges.relation[edges])
    similarity = likeness(affinity, wording, edges % 2 != around.batch.side[asked])

    # A hub's link to the query may lie beyond the facts read above, so those come from the query's side.
    cells = (
        torch.cat([queries, around.queries]) * phrases.noun_count
        + phrases.clusters[torch.cat([nouns, around.edges.target])]
    )
    distinct, labels = cells.unique(return_inverse=True)
    linked, links = Groups(labels[len(nouns) :], len(distinct)).members(labels[: len(nouns)])

    owners = torch.cat([owners, linked])
    facts = torch.cat([edges, around.edge_indexes[links]]) // 2
    similarity = torch.cat([similarity, around.weight[links]])
    order = similarity.argsort(descending=True, stable=True)
    order = order[_first_occurrences((owners * len(known.edges) + facts)[order])]
    best = Groups(owners[order], len(nouns)).padded(torch.arange(len(nouns), device=nouns.device), _SHOWN)
    chosen = order[best[best >= 0]]
    return owners[chosen], known.fact_indexes[facts[chosen]], similarity[chosen]


def _first_occurrences(values: Tensor) -> Tensor:
    ordered, order = values.sort(stable=True)
    return torch.zeros_like(values, dtype=torch.bool).index_put(
        (order,), ordered.diff(prepend=ordered[:1] - 1) != 0
    )
