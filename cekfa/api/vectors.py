"""Giving a snapshot the vectors that some settings need, from wherever they are cheapest to get."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from cekfa.core.models import VectorKind
from cekfa.core.phrases import Kind
from cekfa.core.progress import Advance, Progress
from cekfa.core.settings import Settings, Space
from cekfa.core.snapshot import Snapshot

if TYPE_CHECKING:
    from cekfa.learn.text import Embedder

# Given the indexes that still lack a vector, returns the positions among them that it has one for, and those.
Source = Callable[[Snapshot, VectorKind, Space, np.ndarray], tuple[np.ndarray, np.ndarray]]

_NAMES = {"noun": "noun phrases", "relation": "relation phrases", "key": "keys of known facts"}


def needed_spaces(settings: Settings) -> list[tuple[VectorKind, Space]]:
    kinds: tuple[Kind, ...] = ("noun", "relation")
    needed: list[tuple[VectorKind, Space]] = [
        (kind, space) for kind in kinds for space in settings.spaces(kind)
    ]
    return [*needed, ("key", settings.key_space)] if settings.key_space else needed


def with_vectors(snapshot: Snapshot, settings: Settings, sources: Sequence[Source]) -> Snapshot:
    """Asks each source in turn for what is still missing."""
    tables: dict[VectorKind, dict[str, np.ndarray]] = {"noun": {}, "relation": {}, "key": {}}
    for kind, space in needed_spaces(settings):
        held = _held(snapshot, kind, space)
        tables[kind][space.name] = _gather(snapshot, kind, space, sources) if held is None else held
    return dataclasses.replace(
        snapshot,
        nouns=dataclasses.replace(snapshot.nouns, vectors=tables["noun"]),
        relations=dataclasses.replace(snapshot.relations, vectors=tables["relation"]),
        key_vectors=next(iter(tables["key"].values()), None),
    )


def from_snapshot(earlier: Snapshot) -> Source:
    def source(snapshot: Snapshot, kind: VectorKind, space: Space, indexes: np.ndarray) -> tuple:
        held = _held(earlier, kind, space)
        if held is None:
            return indexes[:0], np.empty((0, 0))
        rows_by_text = {text: row for row, text in enumerate(_texts(earlier, kind))}
        rows = np.array([rows_by_text.get(text, -1) for text in _texts(snapshot, kind)])[indexes]
        return np.flatnonzero(rows >= 0), held[rows[rows >= 0]]

    return source


def from_text_model(embedder: Callable[[], "Embedder"], progress: Progress) -> Source:
    def source(snapshot: Snapshot, kind: VectorKind, space: Space, indexes: np.ndarray) -> tuple:
        texts = _texts(snapshot, kind)
        with progress.task(describe(kind, space, len(indexes)), len(indexes)) as advance:
            return np.arange(len(indexes)), embed(embedder(), space, [texts[at] for at in indexes], advance)

    return source


def embed(embedder: "Embedder", space: Space, texts: Sequence[str], advance: Advance) -> np.ndarray:
    """Each distinct text once: many facts share a key."""
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    vectors = embedder.embed(space, list(rows), advance)
    advance(len(texts) - len(rows))
    return vectors[[rows[text] for text in texts]]


def describe(kind: VectorKind, space: Space, count: int) -> str:
    return f"Embedding {count:,} {_NAMES[kind]} with {space.model.rpartition('/')[2]}"


def key_ids(fact_ids: np.ndarray) -> np.ndarray:
    return (2 * fact_ids[:, None] + np.arange(2)).ravel()


def _gather(snapshot: Snapshot, kind: VectorKind, space: Space, sources: Sequence[Source]) -> np.ndarray:
    count = 2 * len(snapshot.facts) if kind == "key" else len(snapshot.vocabulary(kind))
    missing = np.arange(count)
    table = np.empty((0, 0), dtype=np.float16)
    for source in sources:
        if not len(missing):
            break
        found, vectors = source(snapshot, kind, space, missing)
        if len(found) == count:
            return vectors
        if len(found):
            table = table if len(table) else np.empty((count, vectors.shape[1]), dtype=np.float16)
            table[missing[found]] = vectors
            missing = np.delete(missing, found)
    return table


def _held(snapshot: Snapshot, kind: VectorKind, space: Space) -> np.ndarray | None:
    if kind == "key":  # keys are in the space of the snapshot's text model
        return snapshot.key_vectors if space.name in snapshot.nouns.vectors else None
    return snapshot.vocabulary(kind).vectors.get(space.name)


def _texts(snapshot: Snapshot, kind: VectorKind) -> Sequence[str]:
    if kind != "key":
        return snapshot.vocabulary(kind).texts
    from cekfa.learn.retrieval import key_texts

    nouns, relations = snapshot.nouns.texts, snapshot.relations.texts
    facts = snapshot.facts.tolist()
    return [
        key
        for head, relation, tail in facts
        for key in key_texts(nouns[head], relations[relation], nouns[tail])
    ]
