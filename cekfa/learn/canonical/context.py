"""What the facts say about whether two nouns are one thing."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from cekfa.learn.canonical import english
from cekfa.learn.canonical.tokens import tokenize

_SIMILAR_RELATIONS = 0.6
_RELATIONS_COMPARED = 8
_RELATION_WEIGHT = 0.5
_TOPIC_NEIGHBOURS = 32
_TOPIC_LEAD = 0.25
_TOPIC_NOUNS = 500  # in a smaller graph, what is usual cannot be told from what is telling


class Overlap(NamedTuple):
    neighbours: int  # nouns that both have facts with
    facts: int  # those of them that both have much the same fact with

    @property
    def support(self) -> float:
        return (self.neighbours + self.facts) / 2


class Context:
    """The facts [facts, 3] around each noun. `vague` nouns, such as pronouns, are no evidence."""

    def __init__(
        self,
        facts: np.ndarray,
        noun_vectors: np.ndarray,
        relation_texts: Sequence[str],
        relation_vectors: np.ndarray,
        vague: set[int],
    ) -> None:
        self._nouns = noun_vectors
        self._vectors = relation_vectors
        self._usual_topic = noun_vectors.mean(axis=0) + _RELATION_WEIGHT * relation_vectors.mean(axis=0)
        self._texts = relation_texts
        self._vague = vague
        # For each noun and neighbour, the relations between them: r from the noun, ~r towards it.
        self._around: dict[int, dict[int, list[int]]] = {}
        for head, relation, tail in facts.tolist():
            if head != tail:
                self._around.setdefault(head, {}).setdefault(tail, []).append(relation)
                self._around.setdefault(tail, {}).setdefault(head, []).append(~relation)

    def overlap(self, noun: int, other: int) -> Overlap:
        mine, theirs = self._around.get(noun, {}), self._around.get(other, {})
        shared = (mine.keys() & theirs.keys()) - self._vague
        return Overlap(len(shared), sum(self._are_alike(mine[third], theirs[third]) for third in shared))

    def relations_between(self, noun: int, other: int) -> list[str]:
        relations = self._around.get(noun, {}).get(other, ())
        return [self._texts[max(relation, ~relation)] for relation in relations]

    def closest_in_topic(self, noun: int, others: Sequence[int]) -> int | None:
        """Which of two nouns or more has facts about the same things as this one, if one clearly does."""
        if len(self._nouns) < _TOPIC_NOUNS:
            return None
        closeness = np.stack([self._topic(other) for other in others]) @ self._topic(noun)
        second, first = np.argsort(closeness)[-2:]
        return others[first] if closeness[first] - closeness[second] >= _TOPIC_LEAD else None

    def _topic(self, noun: int) -> np.ndarray:
        """The direction in which its neighbours and relations differ from the graph's."""
        around = dict(islice(self._around.get(noun, {}).items(), _TOPIC_NEIGHBOURS))
        relations = [max(between[0], ~between[0]) for between in around.values()]
        facts = self._nouns[list(around)] + _RELATION_WEIGHT * self._vectors[relations]
        topic = (facts - self._usual_topic).sum(axis=0)
        return topic / max(float(np.linalg.norm(topic)), 1e-12)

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
