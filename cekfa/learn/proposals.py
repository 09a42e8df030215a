"""The queries worth asking: relations that similar phrases have, and this one lacks."""

import numpy as np
from scipy import sparse

from cekfa.core.answers import Query
from cekfa.core.settings import Space
from cekfa.core.snapshot import Snapshot, Vocabulary
from cekfa.learn.canonical.nearby import unit_rows
from cekfa.learn.neighbours import nearest

_NEIGHBOURS = 12
_MIN_PHRASES = 2000
_PHRASES_PER_BATCH = 2048


def propose_queries(snapshot: Snapshot, space: Space, limit: int) -> list[Query]:
    """At most `limit` queries with no known answer under any aliases, the most promising first.

    A role is a cluster of relations with a side. Each phrase's nearest phrases vote for their own roles.
    """
    nouns, relations, facts = snapshot.nouns, snapshot.relations, snapshot.facts
    ends = facts[:, [0, 2]].ravel()
    spoken = _commonest_spellings(nouns, ends)
    worded = _commonest_spellings(relations, facts[:, 1])
    roles = (2 * worded[facts[:, 1]][:, None] + np.arange(2)).ravel()
    subjects, rows = np.unique(spoken[ends], return_inverse=True)
    has = sparse.csr_array(
        (np.ones(len(rows), np.float32), (rows, roles)), (len(subjects), 2 * len(relations))
    )
    has = has.sign()
    role_counts = has.sum(axis=1)
    profiles = _profiles(
        _centred(nouns.vectors[space.name][subjects]), _centred(relations.vectors[space.name]), has
    )
    ballots = sparse.diags_array(role_counts**-0.5) @ has  # a hub's many roles each say little

    # The more that is known of a phrase, the better its queries are answered.
    chosen = np.argsort(-role_counts, kind="stable")[: max(limit // 2, _MIN_PHRASES)]
    batches = [
        _best(_votes(chosen[start : start + _PHRASES_PER_BATCH], profiles, ballots, has), limit)
        for start in range(0, len(chosen), _PHRASES_PER_BATCH)
    ]
    askers, wanted, _ = _best(tuple(map(np.concatenate, zip(*batches, strict=True))), limit)
    return [
        Query(nouns.texts[noun], relations.texts[role // 2], "head" if role % 2 else "tail")
        for noun, role in zip(subjects[askers].tolist(), wanted.tolist(), strict=True)
    ]


def _votes(
    askers: np.ndarray, profiles: np.ndarray, ballots: sparse.csr_array, has: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(phrase, role, score) for each role that one of these phrases lacks and a neighbour has."""
    similarities, neighbours = nearest(profiles[askers], profiles, _NEIGHBOURS + 1)
    owners = np.repeat(np.arange(len(askers)), neighbours.shape[1])
    weights = similarities.clip(min=1e-3).ravel() ** 2
    votes = sparse.csr_array((weights, (owners, neighbours.ravel())), (len(askers), len(profiles))) @ ballots
    votes = (votes - votes * has[askers]).tocoo()
    votes.eliminate_zeros()
    order = np.lexsort((votes.col, -votes.data, votes.row))
    rows = votes.row[order]
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    # A phrase's later roles count for less, which spreads the queries over the graph.
    return askers[rows], votes.col[order], votes.data[order] / np.sqrt(1 + places)


def _best(votes: tuple[np.ndarray, ...], limit: int) -> tuple[np.ndarray, ...]:
    askers, roles, scores = votes
    best = np.argsort(-scores, kind="stable")[:limit]
    return askers[best], roles[best], scores[best]


def _profiles(texts: np.ndarray, relations: np.ndarray, has: sparse.csr_array) -> np.ndarray:
    """[phrases, width]: what a phrase is called, plus what is said of it and what it is said of.

    Rolling the coordinates keeps the three parts nearly orthogonal, in the width of one.
    """
    by_role = np.stack([np.roll(relations, 1, axis=1), np.roll(relations, 2, axis=1)], axis=1)
    return unit_rows(texts) + unit_rows(has @ by_role.reshape(-1, relations.shape[1]))


def _commonest_spellings(vocabulary: Vocabulary, uses: np.ndarray) -> np.ndarray:
    """For each phrase, the member of its cluster that the facts use most."""
    counts = np.bincount(uses, minlength=len(vocabulary))
    order = np.lexsort((-counts, vocabulary.clusters))
    return order[np.searchsorted(vocabulary.clusters[order], vocabulary.clusters)]


def _centred(vectors: np.ndarray) -> np.ndarray:
    return vectors - vectors.mean(axis=0, dtype=np.float32)
