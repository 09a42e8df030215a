"""Clusters of phrases that mean the same, and their scores."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from cekfa.core.phrases import Kind

Action = Literal["merge", "separate"]


class Link(NamedTuple):
    """Why two phrases are in one cluster. They are indexes in `learn` and ids in `store`."""

    phrase: int
    other: int
    strength: float
    reason: str


@dataclass(frozen=True)
class Member:
    phrase: str
    joined_to: str | None  # with `reason`, None for the canonical phrase
    reason: str | None


@dataclass(frozen=True)
class Cluster:
    cluster_id: int
    kind: Kind
    canonical: str
    members: tuple[Member, ...]  # the canonical phrase first

    @property
    def phrases(self) -> tuple[str, ...]:
        return tuple(member.phrase for member in self.members)


@dataclass(frozen=True)
class Correction:
    kind: Kind
    action: Action
    phrase: str
    other: str | None  # None when the phrase is separated from every other
    made_at: datetime


@dataclass(frozen=True)
class ClusterState:
    behind: bool  # `train` would canonicalize
    noun_clusters: int  # of two phrases or more
    relation_clusters: int


@dataclass(frozen=True)
class ClusterCounts:
    phrases: int
    clusters: int  # those of one phrase included
    merged_clusters: int  # of two phrases or more
    merged_phrases: int  # in those


@dataclass(frozen=True)
class Canonicalization:
    nouns: ClusterCounts
    relations: ClusterCounts


@dataclass(frozen=True)
class ClusterImport:
    clusters: int
    phrases: int
    unknown: tuple[str, ...]  # in the file, but not in the graph


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class ClusterScores:
    """Every count but `unlabelled` is over the phrases that have a gold label."""

    macro: Score
    micro: Score
    pairwise: Score
    mean_f1: float
    clusters: int
    gold_clusters: int
    labelled: int
    unlabelled: int
