"""Numbers that describe each shortlisted candidate."""

import torch
from torch import Tensor
from torch.nn import functional

from cekfa.learn.groups import max_by, sum_by
from cekfa.learn.neighbourhood import Neighbourhood
from cekfa.learn.neighbours import Products
from cekfa.learn.shortlist import Shortlist

FEATURES = 43

_FACTS_OF_CANDIDATE = 48


def describe(around: Neighbourhood, shortlist: Shortlist, paraphrase: Products) -> Tensor:
    """[b, c, FEATURES]. `paraphrase` compares each query's relation with row 2 * relation + side."""
    slots = shortlist.slots(around.queries, around.edges.target)
    edges = around.edges
    learned = paraphrase.at(around.queries, 2 * edges.relation + edges.side)
    columns = [
        *_from_encoder(shortlist),
        *_from_phrases(around, shortlist),
        *_from_links(around, shortlist, slots, learned),
        *_from_own_facts(around, shortlist, paraphrase),
        *_from_other_candidates(around, shortlist, slots, learned),
    ]
    return torch.stack(torch.broadcast_tensors(*columns), dim=2)


def _from_encoder(shortlist: Shortlist) -> list[Tensor]:
    scores = shortlist.encoder.clamp(min=-30)
    best = scores.amax(dim=1, keepdim=True)
    rank = scores.argsort(dim=1, descending=True).argsort(dim=1)
    prior = shortlist.prior.clamp(min=-30)
    return [scores, best, torch.log1p(best - scores), torch.log1p(rank), prior, prior.softmax(dim=1)]


def _from_phrases(around: Neighbourhood, shortlist: Shortlist) -> list[Tensor]:
    known, asked = around.known, around.batch.nouns.indexes[:, None]
    queries, nouns = shortlist.queries, shortlist.nouns
    flat = [
        around.noun_cosines.at(queries.flatten(), nouns.flatten()),
        *around.words.shares(queries.flatten(), nouns.flatten()),
    ]
    askers, reached, closeness = around.two_hops
    two_hops = sum_by(shortlist.slots(askers, reached) + 1, closeness, nouns.numel() + 1)
    return [
        *(column.view_as(nouns) for column in flat),
        nouns == asked,
        around.is_alias_of_query(queries, nouns),
        torch.log1p(two_hops[1:].view_as(nouns)),
        torch.log1p(known.degree[nouns]),
        torch.log1p(known.leaving.sizes[asked]),
        torch.log1p(around.phrases.words.totals[nouns]),
        around.batch.side[:, None],
    ]


def _from_links(around: Neighbourhood, shortlist: Shortlist, slots: Tensor, learned: Tensor) -> list[Tensor]:
    """How many facts join the query's phrase to the candidate, and to the candidate's aliases."""
    leads = slots >= 0
    own, alias = around.is_own, around.is_alias
    kinds = torch.stack([own & around.same_side, own & ~around.same_side, alias & ~own, around.weight], dim=1)
    counts = sum_by(slots[leads], kinds[leads], shortlist.nouns.numel()).view(*shortlist.nouns.shape, -1)
    best = max_by(slots[leads], ((1 + learned) * alias)[leads], shortlist.nouns.numel()).view_as(
        shortlist.nouns
    )
    clusters = around.phrases.clusters[shortlist.nouns]
    of_cluster = (clusters[:, :, None] == clusters[:, None, :]).float() @ counts[:, :, 3:]
    gap = best.amax(dim=1, keepdim=True) - best
    return [*torch.log1p(counts).unbind(dim=2), torch.log1p(of_cluster[:, :, 0]), best, gap]


def _from_own_facts(around: Neighbourhood, shortlist: Shortlist, paraphrase: Products) -> list[Tensor]:
    """The paper's retrieval, asked of each candidate: has it answered a query like this one?"""
    known, count = around.known, shortlist.nouns.numel()
    slots, found = known.leaving.members(shortlist.nouns.flatten(), _FACTS_OF_CANDIDATE)
    queries = shortlist.queries.flatten().take(slots)
    others, relations = known.edges.target.take(found), known.edges.relation.take(found)
    side = 1 - found % 2  # the side on which the candidate is the answer
    same_side = (side == around.batch.side.take(queries)).float()
    phrase = around.noun_cosines.at(queries, others).clamp_(min=0)
    wording = around.relation_cosines.at(queries, relations).clamp_(min=0).mul_(same_side)
    learned = paraphrase.at(queries, 2 * relations + side).clamp_(min=0)
    both = phrase * learned
    best = [max_by(slots, values, count) for values in (phrase, wording, learned, both, phrase * wording)]
    sums = [sum_by(slots, values, count) for values in (phrase, learned, same_side, wording**3, both**3)]
    facts = known.degree[shortlist.nouns.flatten()].clamp(1, _FACTS_OF_CANDIDATE)
    columns = [*best, *(total / facts for total in sums[:3]), *(torch.log1p(4 * total) for total in sums[3:])]
    return [column.view_as(shortlist.nouns) for column in columns]


def _from_other_candidates(
    around: Neighbourhood, shortlist: Shortlist, slots: Tensor, learned: Tensor
) -> list[Tensor]:
    """A candidate that reads like a likely answer, a known one or a neighbour is likelier itself."""
    phrases, batch, nouns = around.phrases, around.batch, shortlist.nouns
    text = functional.embedding(nouns, phrases.noun_text)
    alike = (text @ text.transpose(1, 2)).clamp_(min=0)
    alike.diagonal(dim1=1, dim2=2).zero_()
    leads = slots >= 0
    linked = max_by(slots[leads], around.weight[leads], nouns.numel()).view_as(nouns)
    likely = shortlist.prior.softmax(dim=1).nan_to_num()
    to_likely = (alike * alike * alike @ likely[:, :, None])[:, :, 0]

    queries, answers = shortlist.known_answers
    contexts = [
        _weighted_text(around, around.queries, around.edges.target, around.is_alias.float()),
        _weighted_text(around, around.queries, around.edges.target, around.weight * torch.exp(3 * learned)),
        _weighted_text(around, queries, answers, torch.ones_like(answers, dtype=text.dtype)),
        batch.relations.vectors[phrases.settings.text_space],
    ]
    asked_clusters = shortlist.queries * phrases.noun_count + phrases.clusters[nouns]
    return [
        to_likely,
        alike.amax(dim=2),
        (alike * linked[:, None, :]).amax(dim=2),
        *(text @ torch.stack(contexts, dim=2)).unbind(dim=2),
        torch.isin(asked_clusters, queries * phrases.noun_count + phrases.clusters[answers]),
        torch.log1p(torch.bincount(queries, minlength=len(batch)))[:, None],
        likely.amax(dim=1, keepdim=True),
    ]


def _weighted_text(around: Neighbourhood, queries: Tensor, nouns: Tensor, weights: Tensor) -> Tensor:
    """[b, width]: for each query, the weighted mean of these nouns' vectors. `queries` is sorted."""
    count = len(around.batch)
    offsets = torch.searchsorted(queries, torch.arange(count, device=queries.device))
    sums = functional.embedding_bag(
        nouns, around.phrases.noun_text, offsets, mode="sum", per_sample_weights=weights
    )
    return sums / sum_by(queries, weights, count).clamp(min=1e-6)[:, None]
