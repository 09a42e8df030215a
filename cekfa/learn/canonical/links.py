"""Finds which phrases of a graph mean the same."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from cekfa.core.clusters import Link
from cekfa.core.phrases import Kind
from cekfa.core.settings import Space
from cekfa.core.settling import apply_rules
from cekfa.core.snapshot import Snapshot
from cekfa.learn.canonical.nouns import link_nouns
from cekfa.learn.canonical.relations import link_relations
from cekfa.learn.canonical.sorts import Embed


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Clustering makes many small objects and no cycles. The collector would walk them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def find_links(snapshot: Snapshot, space: Space, embed: Embed) -> dict[Kind, list[Link]]:
    """For each kind, a tree of links between the indexes of each cluster's phrases.

    It reads only the facts and the phrases that occur in them. `embed` puts texts in `space`.
    `core.settling` turns links and a user's corrections into clusters.
    """
    if not len(snapshot.facts):
        return {"noun": [], "relation": []}
    nouns, relations = snapshot.nouns, snapshot.relations
    relation_texts = relations.texts[: relations.known]
    relation_vectors = relations.vectors[space.name][: relations.known]
    noun_links = link_nouns(
        nouns.texts[: nouns.known],
        nouns.vectors[space.name][: nouns.known],
        snapshot.facts,
        relation_texts=relation_texts,
        relation_vectors=relation_vectors,
        embed=embed,
    )
    forest = apply_rules([], noun_links)
    clusters = np.array([forest.root(noun) for noun in range(nouns.known)])
    heads, middles, tails = snapshot.facts.T
    facts = np.column_stack([clusters[heads], middles, clusters[tails]])
    return {"noun": noun_links, "relation": link_relations(relation_texts, relation_vectors, facts)}
