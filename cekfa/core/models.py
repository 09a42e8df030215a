"""What training, completion and the housekeeping of models report."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from cekfa.core.phrases import Kind
from cekfa.core.quality import TrainingReport

VectorKind = Kind | Literal["key"]  # a key is the text by which a known fact is retrieved

DEFAULT_TOP = 10
MAX_TOP = 1000
DEFAULT_PROPOSALS = 10_000


@dataclass(frozen=True)
class StoredModel:
    model_id: int
    preset: str
    active: bool
    metrics: Mapping[str, Any] | None  # its held-out Evaluation, as JSON
    trained_at: datetime
    facts: int
    revision: int | None  # the graph's, at training; None for an imported model
    text_model: str
    size: int
    checksum: str


@dataclass(frozen=True)
class Trained(TrainingReport):
    model_id: int | None = None  # None if this process stored no model in the database
    is_leader: bool = True  # false in all but the first of torchrun's processes


@dataclass(frozen=True)
class Completion:
    queries: int  # the distinct ones that were asked
    answered: int  # by this run; the rest had a current answer, or were taken by another process
    predictions: int  # stored by this run
    seconds: float
