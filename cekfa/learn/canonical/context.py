"""What the facts say about whether two nouns are one thing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cekfa.learn.canonical import english
from cekfa.learn.canonical.tokens import tokenize

_SIMILAR_RELATIONS = 0.6
_RELATIONS_COMPARED = 8


class Overlap(NamedTuple):
    neighbours: int  # nouns that both have facts with
    facts: int  # those of them that both have much the same fact with

    @property
    def support(self) -> float:
        return (self.neighbours + self.facts) / 2


class Context:
    """The facts [facts, 3] around each noun. `vague` nouns, such as pronouns, are no evidence."""

    def __init__(
        self, facts: np.ndarray, relation_texts: Sequence[str], relation_vectors: np.ndarray, vague: set[int]
    ) -> None:
        self._vectors = relation_vectors
        self._texts = relation_texts
        self._vague = vague
        # For each noun and neighbour, the relations between them: r from the noun, ~r towards it.
        self._around: dict[int, dict[int, list[int]]] = {}
        for head, relation, tail in facts.tolist():
            if head != tail:
                self._around.setdefault(head, {}).setdefault(tail, []).append(relation)
                self._around.setdefault(tail, {}).setdefault(head, []).append(~relation)

    def degree(self, noun: int) -> int:
        return len(self._around.get(noun, ()))

    def overlap(self, noun: int, other: int) -> Overlap:
        mine, theirs = self._around.get(noun, {}), self._around.get(other, {})
        shared = (mine.keys() & theirs.keys()) - self._vague
        return Overlap(len(shared), sum(self._are_alike(mine[third], theirs[third]) for third in shared))

    def relations_between(self, noun: int, other: int) -> list[str]:
        relations = self._around.get(noun, {}).get(other, ())
        return [self._texts[max(relation, ~relation)] for relation in relations]

    def _are_alike(self, relations: list[int], others: list[int]) -> bool:
        return any(
            (one < 0) == (two < 0)
            and self._vectors[max(one, ~one)] @ self._vectors[max(two, ~two)] >= _SIMILAR_RELATIONS
            for one in relations[:_RELATIONS_COMPARED]
            for two in others[:_RELATIONS_COMPARED]
        )


def states_alias(relation: str) -> bool:
    """Whether a relation says that its head and tail are names of one thing, as "stands for" does."""
    words = _plain_words(relation)
    # "is known as" also gives descriptions ("the father of physics"); "is also known as" seldom does.
    if words in (["known", "as"], ["know", "as"], ["called"], ["call"]):
        return "also" in tokenize(relation, split_camel=True)
    return "-".join(words) in english.ALIAS_RELATIONS


def allows_alias(relation: str) -> bool:
    """Whether a fact with this relation could join two names of one thing."""
    words = _plain_words(relation)
    return not words or states_alias(relation) or not english.NAMING_WORDS.isdisjoint(words)


def _plain_words(relation: str) -> list[str]:
    tokens = tokenize(relation, split_camel=True)
    return [token for token in tokens if token not in english.FILLERS and token not in english.BE]
