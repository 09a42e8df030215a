"""Snapshots and models made with no database."""

from pathlib import Path

import numpy as np
import torch

from cekfa.core.presets import load_settings
from cekfa.core.progress import Progress
from cekfa.core.settings import Settings
from cekfa.core.snapshot import Snapshot, Vocabulary
from cekfa.learn.predictor import Predictor
from cekfa.learn.retrieval import key_texts
from cekfa.learn.training import train

CPU = torch.device("cpu")
EXAMPLE = Path(__file__).parents[2] / "examples" / "graph.tsv"
EXAMPLE_FACTS = [tuple(line.split("\t")) for line in EXAMPLE.read_text().splitlines()]
SMALL_CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def quick_settings(*, encoder=None, **values):
    small = {"dimensions": 32, "hidden": 32, "schedule": {"epochs": 2, "min_steps": 10}, **(encoder or {})}
    return load_settings(config={"encoder": small, **values})


def snapshot_of(facts, embedder, *, valid=(), aliases=(), settings=None):
    settings = settings or Settings()

    def vocabulary(kind, columns, groups):
        known = sorted({fact[column] for fact in facts for column in columns})
        texts = known + sorted({fact[column] for fact in valid for column in columns} - set(known))
        clusters = np.arange(len(texts), dtype=np.int32)
        for group in groups:
            members = [texts.index(text) for text in group]
            clusters[members] = min(members)
        vectors = {space.name: embedder.embed(space, texts) for space in settings.spaces(kind)}
        return Vocabulary(np.arange(len(texts)) + 100, texts, texts, clusters, vectors, len(known))

    nouns, relations = vocabulary("noun", (0, 2), aliases), vocabulary("relation", (1,), ())
    keys = None
    if settings.key_space:
        keys = embedder.embed(settings.key_space, [key for fact in facts for key in key_texts(*fact)])
    indexed = [indexes(nouns, relations, split) for split in (facts, valid)]
    return Snapshot(1, nouns, relations, indexed[0], np.arange(len(facts)) + 1000, indexed[1], keys)


def indexes(nouns, relations, facts):
    rows = [(nouns.find(head), relations.find(relation), nouns.find(tail)) for head, relation, tail in facts]
    return np.array(rows, dtype=np.int32).reshape(-1, 3)


def trained(snapshot, settings, embedder, *, progress=None, **options):
    return train(
        snapshot, settings, device=CPU, progress=progress or Progress(), embedder=embedder, **options
    )


def predictor_of(model, snapshot, embedder):
    return Predictor(model, snapshot, embedder=embedder, device=CPU)
