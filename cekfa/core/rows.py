"""What readers hand to the store."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cekfa.core.phrases import Kind

Split = Literal["train", "valid", "test"]


class Row(NamedTuple):
    """One assertion of a fact, as the file spells it. Its text is within the limits and safe to store."""

    line: int
    head: str
    relation: str
    tail: str
    confidence: float | None = None
    sentence: str | None = None
    context: str | None = None  # an attribution or a condition, such as "the mayor said"
    document: str | None = None  # the file or URL that the extractor read


class Rejection(NamedTuple):
    line: int
    reason: str
    text: str


@dataclass(frozen=True)
class Table:
    """One file's rows, to be read once. Iterating raises InputError if the file turns out unreadable."""

    file: str
    format: str
    rows: Iterator[Row | Rejection]
    split: Split = "train"


@dataclass(frozen=True)
class Delivery:
    """Everything at one path: a single table, or a benchmark's splits and clusters."""

    tables: Sequence[Table]
    # Keys for spellings that a benchmark numbers apart although `phrase_key` would fold them together.
    distinct_keys: Mapping[tuple[Kind, str], str] = field(default_factory=dict)
    # Groups of noun phrase spellings. Gold groups are for scoring only, and include those of one phrase.
    supplied_clusters: Sequence[Sequence[str]] = ()
    gold_clusters: Sequence[Sequence[str]] = ()
