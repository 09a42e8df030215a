"""Clusters noun phrases: spellings of one name first, then each short name under one fuller name.

A name joins at most one fuller name, and none if two have a like claim to it. So every cluster hangs from
its fullest name, and no short name can tie two things together.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cekfa.core.clusters import Link
from cekfa.core.settling import Forest
from cekfa.learn.canonical import aliases
from cekfa.learn.canonical.context import Context, states_alias
from cekfa.learn.canonical.names import Name, fuller_names, read_name, spelled_out
from cekfa.learn.canonical.nearby import near_pairs, unit_rows
from cekfa.learn.canonical.pairs import Pair
from cekfa.learn.canonical.shortenings import is_rival, judge_shortening
from cekfa.learn.canonical.sorts import Embed, Sort, guess_sorts

Judge = Callable[[Pair], str | None]
Candidates = dict[int, list[tuple[int, Judge]]]

_VARIANT_FLOOR = 0.7
_MAX_RIVALS = 20
_LEAD = 2  # a fuller name needs over this many times the support of any rival


def link_nouns(
    texts: Sequence[str],
    vectors: np.ndarray,
    facts: np.ndarray,
    *,
    relation_texts: Sequence[str],
    relation_vectors: np.ndarray,
    embed: Embed,
) -> list[Link]:
    vectors = unit_rows(vectors)
    read = [read_name(text) for text in texts]
    sorts = guess_sorts(vectors, embed)
    uses = np.bincount(facts[:, [0, 2]].ravel(), minlength=len(texts))
    spellings = list(_link_spellings(read, vectors, sorts, np.argsort(-uses, kind="stable").tolist()))

    # From here on, a name is the commonest of its spellings, with the facts of them all.
    leader = np.arange(len(texts))
    for link in spellings:
        leader[link.phrase] = link.other
    leaders, places = np.unique(leader, return_inverse=True)
    names = [read[phrase] for phrase in leaders]
    facts = np.column_stack([places[facts[:, 0]], facts[:, 1], places[facts[:, 2]]])
    vague = {place for place, name in enumerate(names) if name.is_vague}
    vectors = vectors[leaders]
    context = Context(facts, vectors, relation_texts, unit_rows(relation_vectors), vague)
    stating = np.array([states_alias(text) for text in relation_texts], bool)
    candidates = _gather_candidates(names, vectors, facts[stating[facts[:, 1]]])
    holders = Counter(stem for name in names for stem in set(name.stems))
    evidence = _Evidence(names, vectors, [sorts[phrase] for phrase in leaders], context, holders)
    attached = _attach(evidence, candidates)
    return spellings + [
        link._replace(phrase=int(leaders[link.phrase]), other=int(leaders[link.other])) for link in attached
    ]


def _link_spellings(
    names: Sequence[Name], vectors: np.ndarray, sorts: Sequence[Sort], order: Sequence[int]
) -> Iterator[Link]:
    leaders: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for phrase in order:
        name = names[phrase]
        if name.is_vague:
            continue
        alike = leaders["".join(name.stems), *name.marks]
        for other in alike:
            is_common = "common" in (sorts[phrase], sorts[other])
            similarity = float(vectors[phrase] @ vectors[other])
            if reason := aliases.judge_spelling(name, names[other], similarity, is_common=is_common):
                yield Link(phrase, other, 1.0, reason)
                break
        else:
            alike.append(phrase)


def _gather_candidates(names: Sequence[Name], vectors: np.ndarray, stated: np.ndarray) -> Candidates:
    """For each name, those that it might stand for, each with the rule to decide."""
    candidates: Candidates = defaultdict(list)
    for found, judge in (
        (fuller_names(names), judge_shortening),
        (spelled_out(names), aliases.judge_acronym),
    ):
        for short, fulls in found.items():
            candidates[short] += [(full, judge) for full in fulls]
    for pair in near_pairs(vectors, count=5, floor=_VARIANT_FLOOR):
        short, full = sorted(pair, key=lambda place: sum(map(len, names[place].untitled)))
        if aliases.find_difference(names[short], names[full]) is not None:
            candidates[short].append((full, aliases.judge_variant))
    for head, _, tail in stated.tolist():
        candidates[tail].append((head, aliases.judge_stated))
    return candidates


@dataclass(frozen=True)
class _Evidence:
    """All that is known of the graph's names."""

    names: Sequence[Name]
    vectors: np.ndarray
    sorts: Sequence[Sort]
    context: Context
    holders: Counter[str]  # how many names hold each stem

    def pair(self, short: int, full: int) -> Pair:
        return Pair(
            self.names[short],
            self.names[full],
            self.sorts[short],
            self.sorts[full],
            similarity=float(self.vectors[short] @ self.vectors[full]),
            overlap=self.context.overlap(short, full),
            relations=self.context.relations_between(short, full),
            holders=min(self.holders[stem] for stem in self.names[short].untitled),
        )


def _attach(evidence: _Evidence, candidates: Candidates) -> list[Link]:
    """Longer names go first, so that forms of one name are no rivals for a shorter one."""
    names = evidence.names
    forest = Forest()
    for short in sorted(candidates, key=lambda place: names[place].fullness, reverse=True):
        support: dict[int, float] = defaultdict(float)
        links: dict[int, list[Link]] = defaultdict(list)
        for full, judge in candidates[short]:
            cluster = forest.root(full)
            if names[short].is_vague or names[full].is_vague or cluster == forest.root(short):
                continue
            pair = evidence.pair(short, full)
            if reason := None if pair.is_ruled_out else judge(pair):
                links[cluster].append(_explain(short, full, reason, pair))
            if reason or (judge is judge_shortening and is_rival(pair)):
                support[cluster] += pair.support
        winner = _choose(short, support, evidence.context) if links else None
        if winner is not None and winner in links:
            forest.join(max(links[winner], key=lambda link: link.strength))
    return forest.links


def _choose(short: int, support: dict[int, float], context: Context) -> int | None:
    """Of the clusters that claim a name, the only one, or the one that the facts clearly favour."""
    first, *rivals = sorted(support, key=support.__getitem__, reverse=True)
    if not rivals or support[first] > _LEAD * support[rivals[0]]:
        return first
    return (
        None
        if support[first] or len(rivals) > _MAX_RIVALS
        else context.closest_in_topic(short, [first, *rivals])
    )


def _explain(short: int, full: int, reason: str, pair: Pair) -> Link:
    shared = pair.overlap.neighbours
    evidence = f", {shared} {'neighbour' if shared == 1 else 'neighbours'} in common" if shared else ""
    strength = min((pair.similarity + pair.support) / (1 + pair.support), 0.99)
    return Link(short, full, strength, f"{reason} (similarity {pair.similarity:.2f}{evidence})")
