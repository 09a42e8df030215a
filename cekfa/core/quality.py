"""How well a model ranks."""

from collections.abc import Mapping
from dataclasses import dataclass

_LINKS = {"new": "new links", "joined": "pairs already joined"}


@dataclass(frozen=True)
class Metrics:
    queries: int
    mrr: float
    mr: float
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float


@dataclass(frozen=True)
class ConfidenceBin:
    """The top answers whose confidence is at least `low` and below `high`."""

    low: float
    high: float
    answers: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Calibration:
    expected_error: float
    bins: tuple[ConfidenceBin, ...]


@dataclass(frozen=True)
class Evaluation(Metrics):
    """The headline figures, then their breakdowns. A group with no queries is left out."""

    split: str  # "valid", "test", or "held-out" for the figures stored at training
    baseline: Metrics  # the most frequent answer
    without_reranker: Metrics
    all_splits_filtered: Metrics
    by_direction: Mapping[str, Metrics]  # "tail", "head"
    by_link: Mapping[str, Metrics]  # "new", "joined"
    by_in_degree: Mapping[str, Metrics]
    by_in_degree_without_reranker: Mapping[str, Metrics]
    calibration: Calibration | None
    new_link_calibration: Calibration | None


@dataclass(frozen=True)
class Epoch:
    stage: str
    epoch: int
    loss: float
    valid_mrr: float | None = None


@dataclass(frozen=True)
class TrainingReport:
    facts: int
    seconds: float
    device: str
    quality: Evaluation | None  # None when the graph is too small to hold any fact out
    history: tuple[Epoch, ...]
    notices: tuple[str, ...] = ()


def labelled_metrics(evaluation: Evaluation) -> dict[str, dict[str, Metrics]]:
    """The rows of an evaluation's table, in order, by section and label."""
    return {
        "models": {
            "the model": evaluation,
            "without the re-ranker": evaluation.without_reranker,
            "most frequent answer": evaluation.baseline,
        },
        "filters": {"filtered by all splits": evaluation.all_splits_filtered},
        "directions": {f"{direction} queries": part for direction, part in evaluation.by_direction.items()},
        "links": {_LINKS[link]: part for link, part in evaluation.by_link.items()},
        "degrees": {f"answer's in-degree {degree}": part for degree, part in evaluation.by_in_degree.items()},
    }
