"""Clusters relation phrases: equal predicates first, then average linkage within each family."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cekfa.core.clusters import Link
from cekfa.learn.canonical.nearby import near_pairs, near_rows, unit_rows
from cekfa.learn.canonical.predicates import Predicate, read_predicate

Pairs = set[tuple[int, int]]

# Two groups merge when their phrases' mean similarity reaches a bar. A relation that the graph words in many
# ways has crowded phrases, and gets a lower bar than one whose phrases stand alone.
_BAR = 0.78  # at the usual crowding
_BAR_SLOPE = 2.0
_LOWEST_BAR = 0.42
_HIGHEST_BAR = 0.88
_AGREED_BAR = 0.7  # at most, for phrases that join the same nouns
_USUAL_CROWDING = 0.6  # or the graph's mean, if that is higher
_NEIGHBOURS = 10
_FRAME_PENALTY = 0.08
_ATTESTED = 4  # facts of one phrase, from which on the graph can tell it from another


@dataclass(eq=False)
class _Wording:
    """The phrases of one predicate, commonest first."""

    predicate: Predicate
    phrases: list[int]
    pairs: Pairs  # the heads and tails that they join
    is_attested: bool


@dataclass(eq=False)
class _Group:
    wordings: list[int]
    size: int
    total: np.ndarray  # the sum of its phrases' vectors
    crowding: float  # likewise
    frames: Counter[str]
    contrasts: dict[str, frozenset[str]]
    attested: list[_Wording]


def link_relations(texts: Sequence[str], vectors: np.ndarray, facts: np.ndarray) -> list[Link]:
    """`facts` [facts, 3] names each noun by its cluster."""
    vectors = unit_rows(vectors)
    wordings = _gather_wordings(texts, facts)
    links = [
        Link(
            phrase, wording.phrases[0], 1.0, "the same wording but for tense, small words or a plain synonym"
        )
        for wording in wordings
        for phrase in wording.phrases[1:]
    ]
    families: dict[tuple[str, ...], list[_Wording]] = defaultdict(list)
    for wording in wordings:
        families[wording.predicate.family].append(wording)

    crowding = np.zeros(len(texts), np.float32)
    for family in families.values():
        if len(family) > 1:
            phrases = [phrase for wording in family for phrase in wording.phrases]
            crowding[phrases] = near_rows(vectors[phrases], _NEIGHBOURS)[0].mean(axis=1)
    crowding -= max(_USUAL_CROWDING, float(crowding.sum()) / max(len(texts), 1))
    for family in families.values():
        if len(family) > 1:
            links += _link_family(family, vectors, crowding)
    return links


def _gather_wordings(texts: Sequence[str], facts: np.ndarray) -> list[_Wording]:
    pairs: list[Pairs] = [set() for _ in texts]
    for head, relation, tail in facts.tolist():
        pairs[relation].add((head, tail))
    wordings: dict[Predicate, list[_Wording]] = defaultdict(list)
    for phrase in sorted(range(len(texts)), key=lambda phrase: -len(pairs[phrase])):
        predicate = read_predicate(texts[phrase])
        alike = wordings[predicate._replace(voice="")]
        for wording in alike:
            voices = {wording.predicate.voice, predicate.voice} - {""}
            if len(voices) < 2 and not _are_inverse(wording.pairs, pairs[phrase]):
                wording.predicate = predicate if predicate.voice else wording.predicate
                wording.phrases.append(phrase)
                wording.pairs |= pairs[phrase]
                break
        else:
            alike.append(_Wording(predicate, [phrase], pairs[phrase], len(pairs[phrase]) >= _ATTESTED))
    return [wording for alike in wordings.values() for wording in alike]


def _link_family(family: list[_Wording], vectors: np.ndarray, crowding: np.ndarray) -> Iterator[Link]:
    groups = [_start_group(place, wording, vectors, crowding) for place, wording in enumerate(family)]
    centres = unit_rows(np.stack([group.total for group in groups]))
    # Best first. A margin that has sunk since it was queued goes back into the queue.
    queue = [(-np.inf, *pair) for pair in near_pairs(centres, count=_NEIGHBOURS, floor=_LOWEST_BAR)]
    while queue:
        queued, first, second = heapq.heappop(queue)
        group, other = groups[first], groups[second]
        if group is other:
            continue
        shared = _agreement(family[first].pairs, family[second].pairs)
        similarity = float(group.total @ other.total) / (group.size * other.size)
        margin = similarity - _bar(group, other, agreed=shared > 0)
        if margin < 0:
            continue
        if margin < -queued:
            heapq.heappush(queue, (-margin, first, second))
        elif not _conflict(group, other) and not _are_inverse(family[first].pairs, family[second].pairs):
            reason = f"similar wording ({similarity:.2f} on average)"
            reason += f", and both join the same {shared} pairs of nouns" if shared else ""
            yield Link(family[first].phrases[0], family[second].phrases[0], min(similarity, 0.99), reason)
            kept, moved = (group, other) if group.size >= other.size else (other, group)
            _absorb(kept, moved)
            for place in moved.wordings:
                groups[place] = kept


def _start_group(place: int, wording: _Wording, vectors: np.ndarray, crowding: np.ndarray) -> _Group:
    size = len(wording.phrases)
    return _Group(
        wordings=[place],
        size=size,
        total=vectors[wording.phrases].sum(axis=0),
        crowding=float(crowding[wording.phrases].sum()),
        frames=Counter({wording.predicate.frame: size}),
        contrasts=wording.predicate.contrasts(),
        attested=[wording] if wording.is_attested else [],
    )


def _absorb(kept: _Group, moved: _Group) -> None:
    kept.wordings += moved.wordings
    kept.size += moved.size
    kept.total += moved.total
    kept.crowding += moved.crowding
    kept.frames.update(moved.frames)
    kept.contrasts |= moved.contrasts
    kept.attested += moved.attested


def _bar(group: _Group, other: _Group, *, agreed: bool) -> float:
    crowding = (group.crowding / group.size + other.crowding / other.size) / 2
    bar = min(max(_BAR - _BAR_SLOPE * crowding, _LOWEST_BAR), _AGREED_BAR if agreed else _HIGHEST_BAR)
    same_frame = sum(count * other.frames.get(frame, 0) for frame, count in group.frames.items())
    return bar + _FRAME_PENALTY * (1 - same_frame / (group.size * other.size))


def _conflict(group: _Group, other: _Group) -> bool:
    """Whether they hold opposite words, or common phrases that the graph uses for different things."""
    fewer, more = sorted((group.contrasts, other.contrasts), key=len)
    if any(more.get(topic, sides) != sides for topic, sides in fewer.items()):
        return True
    return not all(_agreement(one.pairs, two.pairs) for one in group.attested for two in other.attested)


def _agreement(pairs: Pairs, others: Pairs) -> int:
    """How many pairs of nouns both join, if that is several and at least half of the rarer one's. Else 0."""
    shared = len(pairs & others)
    return shared if shared >= 2 and 2 * shared >= min(len(pairs), len(others)) else 0


def _are_inverse(pairs: Pairs, others: Pairs) -> bool:
    """Whether most facts of the rarer one are the other's turned round. A single one may be symmetry."""
    fewer, more = sorted((pairs, others), key=len)
    turned = sum((tail, head) in more and (head, tail) not in more for head, tail in fewer)
    return turned >= 2 and 2 * turned > len(fewer)
