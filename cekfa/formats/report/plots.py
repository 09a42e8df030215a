"""Plots of ranking quality, confidence and training."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cekfa.core.quality import Calibration, Epoch, Metrics
from cekfa.formats.report.drawing import BLUE, FULL_WIDTH, GREY, HALF_WIDTH, HEIGHT, ORANGE, PALE_BLUE

_MEASURES = {"MRR": "mrr", "Hits@1": "hits_at_1", "Hits@3": "hits_at_3", "Hits@10": "hits_at_10"}
_STAGES_IN_A_ROW = 4
_MOST_MARKED_EPOCHS = 40
_FOLD = re.compile(r" \d+ of \d+$")


class Cut(NamedTuple):
    """What `WHERE confidence >= threshold` keeps of the top answers."""

    threshold: float
    answers: int
    share: float
    precision: float


def cuts(calibration: Calibration) -> list[Cut]:
    """One at the lower edge of each bin that holds answers, lowest first."""
    bins = sorted((bin for bin in calibration.bins if bin.answers), key=lambda bin: bin.low)
    total = sum(bin.answers for bin in bins)
    found = []
    for start, first in enumerate(bins):
        answers = sum(bin.answers for bin in bins[start:])
        right = sum(bin.answers * bin.accuracy for bin in bins[start:])
        found.append(Cut(first.low, answers, answers / total, right / answers))
    return found


def plot_measures(groups: Mapping[str, Metrics]) -> Figure:
    """MRR and hits, with a bar for each group."""
    figure = Figure((HALF_WIDTH, HEIGHT))
    series = {name: [getattr(group, field) for field in _MEASURES.values()] for name, group in groups.items()}
    _bars(figure.subplots(), list(_MEASURES), series)
    return figure


def plot_in_degree(reranked: Mapping[str, Metrics], plain: Mapping[str, Metrics]) -> Figure:
    figure = Figure((HALF_WIDTH, HEIGHT))
    axes = figure.subplots()
    series = {"the model": [group.mrr for group in reranked.values()]}
    if plain:
        series["without the re-ranker"] = [
            plain[name].mrr if name in plain else math.nan for name in reranked
        ]
    _bars(axes, [f"{name}\n({group.queries:,})" for name, group in reranked.items()], series)
    axes.set(xlabel="The answer's in-degree (queries)", ylabel="MRR")
    return figure


def plot_calibration(calibrations: Mapping[str, Calibration]) -> Figure:
    figure = Figure((HALF_WIDTH, HEIGHT + 0.5))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    most = max(bin.answers for calibration in calibrations.values() for bin in calibration.bins)
    for (name, calibration), colour in zip(calibrations.items(), (BLUE, ORANGE), strict=False):
        bins = [bin for bin in calibration.bins if bin.answers]
        points = [bin.confidence for bin in bins], [bin.accuracy for bin in bins]
        axes.plot(*points, color=colour, linewidth=1, label=f"{name}: error {calibration.expected_error:.3f}")
        axes.scatter(*points, s=[8 + 160 * bin.answers / most for bin in bins], color=colour, alpha=0.7)
    _unit_square(axes, "Confidence", "Share that was the held-out answer")
    return figure


def plot_thresholds(calibrations: Mapping[str, Calibration]) -> Figure:
    figure = Figure((HALF_WIDTH, HEIGHT + 0.5))
    axes = figure.subplots()
    for (name, calibration), colour in zip(calibrations.items(), (BLUE, ORANGE), strict=False):
        thresholds, _, shares, precisions = zip(*cuts(calibration), strict=True)
        axes.plot(thresholds, precisions, "o-", color=colour, label=f"{name}: precision")
        axes.plot(thresholds, shares, ".:", color=colour, label=f"{name}: share kept")
    _unit_square(axes, "Least confidence kept", "")
    return figure


def plot_training(history: Sequence[Epoch]) -> Figure:
    """A panel for each stage, since their losses do not compare, with a line for each of its folds."""
    stages: dict[str, dict[str, list[Epoch]]] = {}
    for epoch in history:
        stages.setdefault(_FOLD.sub("", epoch.stage), {}).setdefault(epoch.stage, []).append(epoch)
    rows = math.ceil(len(stages) / _STAGES_IN_A_ROW)
    columns = max(math.ceil(len(stages) / rows), 2)
    figure = Figure((FULL_WIDTH, 2.6 * rows))
    for number, (stage, folds) in enumerate(stages.items(), 1):
        _curves(figure.add_subplot(rows, columns, number, title=stage, xlabel="Epoch"), list(folds.values()))
    return figure


def _curves(axes: Axes, folds: Sequence[Sequence[Epoch]]) -> None:
    """The last fold stands out."""
    axes.set_ylabel("Loss", color=BLUE)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    for epochs in folds:
        is_last = epochs is folds[-1]
        axes.plot(
            [at.epoch for at in epochs],
            [at.loss for at in epochs],
            color=BLUE if is_last else PALE_BLUE,
            marker="o" if is_last and len(epochs) <= _MOST_MARKED_EPOCHS else "",
        )
    validated = [[(at.epoch, at.valid_mrr) for at in epochs if at.valid_mrr is not None] for epochs in folds]
    if any(validated):
        twin = axes.twinx()
        twin.set_ylabel("Validation MRR", color=ORANGE)
        twin.grid(False)
        for points in filter(None, validated):
            twin.plot(*zip(*points, strict=True), color=ORANGE, marker="o")


def _bars(axes: Axes, labels: Sequence[str], series: Mapping[str, Sequence[float]]) -> None:
    width = 0.8 / max(len(series), 2)
    for number, ((name, values), colour) in enumerate(
        zip(series.items(), (BLUE, PALE_BLUE, GREY), strict=False)
    ):
        centres = np.arange(len(labels)) + width * (number - (len(series) - 1) / 2)
        bars = axes.bar(centres, values, 0.92 * width, color=colour, label=name)
        axes.bar_label(bars, fmt="%.2f", fontsize=7.5, padding=2)
    axes.set_xticks(range(len(labels)), labels)
    axes.tick_params(axis="x", length=0)
    axes.margins(y=0.1)
    axes.set_ylim(bottom=0)
    _legend(axes, columns=len(series))


def _unit_square(axes: Axes, horizontal: str, vertical: str) -> None:
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.04, 1.04), xlabel=horizontal, ylabel=vertical)
    _legend(axes, columns=2)


def _legend(axes: Axes, columns: int) -> None:
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        handlelength=1.4,
        columnspacing=1.2,
        borderpad=0,
    )
