"""What reading a graph reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from cekfa.core.models import StoredModel


@dataclass(frozen=True)
class QueryResult:
    """Iterating gives a dictionary for each row. A repeated column name is numbered: `head`, `head_2`."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return dict(zip(self.columns, self.rows[index], strict=True))


@dataclass(frozen=True)
class Exported:
    rows: int
    format: str
    file: str | None  # None for a stream


@dataclass(frozen=True)
class GraphSummary:
    name: str
    facts: int
    ingests: int
    active_model_id: int | None
    created_at: datetime


@dataclass(frozen=True)
class Counts:
    facts: int = 0
    nouns: int = 0
    relations: int = 0
    ingests: int = 0
    valid: int = 0
    test: int = 0
    accepted: int = 0
    rejected: int = 0


@dataclass(frozen=True)
class Behind:
    """How the graph's facts have changed since the active model was trained."""

    facts_added: int
    facts_removed: int


@dataclass(frozen=True)
class Status(Counts):
    graph: str = ""
    noun_clusters: int = 0  # those of two phrases or more
    relation_clusters: int = 0
    model: StoredModel | None = None
    behind: Behind | None = None  # None with no model, or with an imported one
    predictions: int = 0
    stale_predictions: int = 0
    other_graphs: tuple[str, ...] = ()
    next_step: str = ""
