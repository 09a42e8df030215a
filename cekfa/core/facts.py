"""Facts, their sources, and what ingesting, undoing and reviewing them report."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

Verdict = Literal["accepted", "rejected"]


class Triple(NamedTuple):
    head: str
    relation: str
    tail: str


@dataclass(frozen=True)
class Fact:
    fact_id: int
    head: str
    relation: str
    tail: str
    mentions: int
    origin: Literal["extracted", "accepted"]


@dataclass(frozen=True)
class Source:
    fact_id: int
    ingest_id: int
    file: str
    line: int
    sentence: str | None
    confidence: float | None
    context: str | None
    document: str | None


@dataclass(frozen=True)
class RejectedRow:
    file: str
    line: int
    reason: str
    text: str


@dataclass(frozen=True)
class FileSummary:
    file: str
    format: str
    split: str
    first_facts: tuple[Triple, ...]
    suggested_columns: str | None  # a value for `columns`, when the relations seem to be in another column


@dataclass(frozen=True)
class IngestSummary:
    """`rows = added + duplicates + rejected`. A benchmark's held-out facts are counted apart."""

    ingest_id: int | None  # None when nothing was recorded
    rows: int
    added: int
    duplicates: int
    rejected: int
    skipped: int  # the rejected rows that were sound, and left out by `min_confidence` or `skip_pronouns`
    withheld: int  # facts that were read, and stay out of the graph because a review rejected them
    valid: int
    test: int
    pronoun_share: float  # of the loaded rows, those whose head is a pronoun
    dry_run: bool
    files: tuple[FileSummary, ...]
    first_rejected: tuple[RejectedRow, ...]


@dataclass(frozen=True)
class Ingest:
    """A recorded ingest, with the counts that it reported."""

    ingest_id: int
    ingested_at: datetime
    rows: int
    added: int
    duplicates: int
    rejected: int
    files: tuple[str, ...]


@dataclass(frozen=True)
class Undone:
    ingest_id: int
    facts_removed: int
    sources_removed: int
    phrases_removed: int


@dataclass(frozen=True)
class RecordedVerdict:
    head: str
    relation: str
    tail: str
    verdict: Verdict
    reviewed_at: datetime


@dataclass(frozen=True)
class Reviewed:
    """The outcome of a review, in the graph's own spelling."""

    head: str
    relation: str
    tail: str
    verdict: Verdict | None
    previous: Verdict | None
    fact_id: int | None  # set if the fact is now in the graph
    change: Literal["added", "removed"] | None  # what happened to the graph's facts
    unknown_phrases: tuple[str, ...]  # those that the graph did not have, perhaps typing errors
