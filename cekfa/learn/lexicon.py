"""The phrases and facts that a model has learned, by their text, so that it fits any database."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cekfa.core.snapshot import Snapshot
from cekfa.learn.encoder import Rows
from cekfa.learn.known import Phrases

_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Lexicon:
    nouns: Sequence[str]  # the key of each table row, from row 1
    relations: Sequence[str]
    facts: np.ndarray  # int64: a sorted digest of each fact

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Lexicon":
        nouns, relations = snapshot.nouns, snapshot.relations
        digests = np.unique(_digests(snapshot, snapshot.facts))
        return cls(list(nouns.keys[: nouns.known]), list(relations.keys[: relations.known]), digests)

    def rows(self, phrases: Phrases) -> Rows:
        snapshot = phrases.snapshot
        nouns = table_rows(self.nouns, snapshot.nouns.keys)
        relations = table_rows(self.relations, snapshot.relations.keys)
        return Rows(phrases, phrases.indexes([*nouns, 0]), phrases.indexes([*relations, 0]))

    def holds(self, snapshot: Snapshot, facts: np.ndarray) -> np.ndarray:
        return np.isin(_digests(snapshot, facts), self.facts)


def table_rows(learned: Sequence[str], keys: Sequence[str]) -> list[int]:
    """Each key's row in a table of the `learned` keys, or 0."""
    rows = {key: row for row, key in enumerate(learned, start=1)}
    return [rows.get(key, 0) for key in keys]


def _digests(snapshot: Snapshot, facts: np.ndarray) -> np.ndarray:
    nouns, relations = (
        np.frombuffer(
            b"".join(hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys), dtype="<u8"
        )
        for keys in (snapshot.nouns.keys, snapshot.relations.keys)
    )
    return ((nouns[facts[:, 0]] * _MIX + relations[facts[:, 1]]) * _MIX + nouns[facts[:, 2]]).view(np.int64)
