"""Clusters small graphs with the real text model, and with no database."""

from functools import cache

import numpy as np
import pytest

from cekfa.core.settings import Settings
from cekfa.core.settling import apply_rules
from cekfa.core.snapshot import Snapshot, Vocabulary
from cekfa.learn.canonical.links import find_links

SPACE = Settings().text_space


@pytest.fixture(scope="session")
def embedder():
    from cekfa.learn.text import Embedder

    return Embedder()


@pytest.fixture(scope="session")
def embed(embedder):
    remembered = cache(lambda texts: embedder.embed(SPACE, texts))
    return lambda texts: remembered(tuple(texts))


@pytest.fixture(scope="session")
def snapshot_of(embed):
    """`snapshot_of(triples, held_out=[noun, ...])`."""

    def vocabulary(known, held_out=()):
        texts = [*known, *held_out]
        indexes = np.arange(len(texts))
        return Vocabulary(indexes, texts, texts, indexes, {SPACE.name: embed(texts)}, len(known))

    def build(triples, held_out=()):
        nouns = list(dict.fromkeys(noun for head, _, tail in triples for noun in (head, tail)))
        relations = list(dict.fromkeys(relation for _, relation, _ in triples))
        facts = np.array([(nouns.index(h), relations.index(r), nouns.index(t)) for h, r, t in triples])
        vocabularies = vocabulary(nouns, held_out), vocabulary(relations)
        return Snapshot(1, *vocabularies, facts, np.arange(len(facts)), np.empty((0, 3), int))

    return build


@pytest.fixture(scope="session")
def cluster(snapshot_of, embed):
    """`cluster(triples)` gives the sets of phrases, of both kinds, that were merged."""

    def call(triples, held_out=()):
        snapshot = snapshot_of(triples, held_out)
        return [
            {snapshot.vocabulary(kind).texts[index] for index in group}
            for kind, links in find_links(snapshot, SPACE, embed).items()
            for group in apply_rules([], links).groups()
        ]

    return call
