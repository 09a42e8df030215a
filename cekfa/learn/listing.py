"""What a user is offered from a ranking: one noun for each cluster, and nothing known or ruled out."""

from collections.abc import Iterable, Sequence, Set

import torch

from cekfa.learn.ranker import Ranking

Offer = tuple[int, float]  # a noun and its log-probability


def offers(
    ranking: Ranking, top: int, ruled_out: Sequence[Set[int]] | None = None
) -> tuple[list[list[int]], list[list[Offer]]]:
    """For each query, its known answers and its best new ones. `ruled_out` holds clusters to leave out."""
    around, shortlist = ranking.around, ranking.shortlist
    phrases, batch = around.phrases, around.batch
    clusters = phrases.cluster_list
    known: list[list[int]] = [[] for _ in range(len(batch))]
    for query, noun in torch.stack(around.known.answers_up_to_aliases(batch), dim=1).tolist():
        known[query].append(noun)
    scores, order = ranking.scores.sort(dim=1, descending=True, stable=True)
    rows = zip(shortlist.nouns.gather(1, order).tolist(), scores.tolist(), strict=True)
    own_clusters = phrases.cluster_of(batch.nouns.indexes).tolist()
    chosen, everything = [], None
    for query, (nouns, row) in enumerate(rows):
        hidden = {
            own_clusters[query],
            *(clusters[noun] for noun in known[query]),
            *(ruled_out[query] if ruled_out else ()),
        }
        best = _first_of_each_cluster(zip(nouns, row, strict=True), clusters, hidden, top)
        if len(best) < top:
            if everything is None:
                everything = ranking.all_scores().index_fill_(1, around.known.factless, -torch.inf)
            row_scores, row_nouns = everything[query].sort(descending=True, stable=True)
            best = _first_of_each_cluster(
                zip(row_nouns.tolist(), row_scores.tolist(), strict=True), clusters, hidden, top
            )
        chosen.append(best)
    return known, chosen


def _first_of_each_cluster(
    ranked: Iterable[Offer], clusters: Sequence[int], hidden: Set[int], top: int
) -> list[Offer]:
    best: dict[int, Offer] = {}
    for noun, score in ranked:
        if len(best) == top or score == -torch.inf:
            break
        if clusters[noun] not in hidden:
            best.setdefault(clusters[noun], (noun, score))
    return list(best.values())
