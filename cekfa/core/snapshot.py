"""A graph as compact arrays: all that models ever see of the database."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cekfa.core.phrases import Kind, phrase_key, tidy

# Given a kind, vectors [queries, width] in the text model's space and a count, returns the indexes
# [queries, count] of the nearest phrases that occur in a fact, nearest first, padded with -1.
NearestPhrases = Callable[[Kind, np.ndarray, int], np.ndarray]
# The same for the keys of known facts. An index is 2 * fact + side, as in `Snapshot.key_vectors`.
NearestKeys = Callable[[np.ndarray, int], np.ndarray]


@dataclass(frozen=True)
class Vocabulary:
    """The phrases of one kind. Their order never depends on test facts."""

    ids: np.ndarray  # int64 [phrases], database keys
    keys: Sequence[str]
    texts: Sequence[str]
    clusters: np.ndarray  # int32 [phrases], the lowest index among each phrase's aliases
    vectors: Mapping[str, np.ndarray]  # float16 [phrases, width] under each Space's name
    known: int  # this many occur in a fact, and come first; the rest occur only in held-out facts

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, text: str) -> int | None:
        """The index of the phrase with exactly this spelling, else of the one with its key."""
        index = self._by_text.get(tidy(text))
        return self.by_key.get(phrase_key(text)) if index is None else index

    @cached_property
    def by_key(self) -> Mapping[str, int]:
        return {key: index for index, key in enumerate(self.keys)}

    @cached_property
    def _by_text(self) -> Mapping[str, int]:
        return {text: index for index, text in enumerate(self.texts)}


@dataclass(frozen=True)
class Snapshot:
    revision: int
    nouns: Vocabulary
    relations: Vocabulary
    facts: np.ndarray  # int32 [facts, 3]: the indexes of head, relation and tail
    fact_ids: np.ndarray  # int64 [facts]
    valid: np.ndarray  # int32 [facts, 3]: a benchmark's validation split, else empty
    key_vectors: np.ndarray | None = None  # float16 [2 * facts, width]: each fact's tail key, then head key

    def vocabulary(self, kind: Kind) -> Vocabulary:
        return self.nouns if kind == "noun" else self.relations


@dataclass(frozen=True)
class HeldOut:
    """What only evaluation may read, indexed by a snapshot that has every split's phrases."""

    split: str
    facts: np.ndarray  # int32 [facts, 3]
    all_facts: np.ndarray  # int32 [facts, 3]: the validation and test splits together
    clusters: np.ndarray  # int32 [nouns]: gold labels below len(nouns); without gold, each phrase's own index
