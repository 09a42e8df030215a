"""Queries and what a model answers."""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["tail", "head"]


@dataclass(frozen=True)
class Query:
    """(phrase, relation, ?) when the direction is `tail`, and (?, relation, phrase) when it is `head`."""

    phrase: str
    relation: str
    direction: Direction = "tail"


@dataclass(frozen=True)
class SimilarPhrase:
    phrase: str
    similarity: float


@dataclass(frozen=True)
class ResolvedPhrase:
    """A phrase of a query. One that the graph lacks is read from its text, helped by the `similar` ones."""

    text: str
    phrase: str | None  # the graph's own spelling
    similar: tuple[SimilarPhrase, ...] = ()


@dataclass(frozen=True)
class ResolvedQuery:
    """The side that was asked for is None."""

    head: ResolvedPhrase | None
    relation: ResolvedPhrase
    tail: ResolvedPhrase | None
    direction: Direction


@dataclass(frozen=True)
class Evidence:
    """A known fact that supports a prediction, and how like the query it is, from 0 to 1."""

    fact_id: int
    head: str
    relation: str
    tail: str
    similarity: float
    context: str | None = None  # the attribution or condition that its sources give


@dataclass(frozen=True)
class Prediction:
    head: str
    relation: str
    tail: str
    rank: int
    score: float
    confidence: float | None
    new_link: bool
    aliases: tuple[str, ...]
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True)
class Answer:
    query: ResolvedQuery
    known: tuple[str, ...]
    predictions: tuple[Prediction, ...]
    little_evidence: bool
