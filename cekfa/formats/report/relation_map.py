"""A map of frequent relation phrases and their nearest neighbours, as in the paper's Figure 3."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from cekfa.core.snapshot import Snapshot
from cekfa.formats.report.drawing import FULL_WIDTH

_COLOURS = ("#2b59c3", "#c4650a", "#16734a", "#b3362c", "#7a4bc2", "#0b7f91", "#b8398a", "#5b6475")
_NEIGHBOURS = 3
_CANDIDATES = 200
_MOST_ALIKE = 0.6  # two groups' frequent phrases are no more similar than this
_MAX_LABEL_LENGTH = 36
_LINE = 12  # points


def choose_groups(vectors: np.ndarray, counts: np.ndarray) -> list[list[int]]:
    """Frequent phrases that differ in meaning, each followed by its nearest neighbours. Vectors are unit."""
    groups: list[list[int]] = []
    for index in np.argsort(-counts, kind="stable")[:_CANDIDATES].tolist():
        similarities = vectors @ vectors[index]
        similarities[index] = np.inf
        group = np.argsort(-similarities, kind="stable")[: _NEIGHBOURS + 1].tolist()
        if all(similarities[other[0]] <= _MOST_ALIKE and set(other).isdisjoint(group) for other in groups):
            groups.append(group)
            if len(groups) == len(_COLOURS):
                break
    return groups


def plot_relation_map(snapshot: Snapshot, space_name: str) -> Figure | None:
    """None if the graph has too few relation phrases to draw."""
    relations = snapshot.relations
    if relations.known <= _NEIGHBOURS:
        return None
    vectors = normalize(relations.vectors[space_name][: relations.known].astype(np.float32))
    groups = choose_groups(vectors, np.bincount(snapshot.facts[:, 1], minlength=relations.known))
    shown = np.array(groups)
    projection = TSNE(
        perplexity=min(10, shown.size / 2), metric="cosine", init="random", method="exact", random_state=0
    )
    points = projection.fit_transform(vectors[shown.ravel()]).reshape(*shown.shape, 2)

    figure = Figure((FULL_WIDTH, 2.4 + 0.45 * len(groups)), dpi=72)  # a pixel is a point
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    for group_points, colour in zip(points, _COLOURS, strict=False):
        for point in group_points[1:]:
            axes.plot(*np.stack([group_points[0], point]).T, color=colour, linewidth=0.8, alpha=0.25)
        across, up = group_points.T
        axes.scatter(across, up, s=[70] + [22] * _NEIGHBOURS, color=colour, zorder=3)
    axes.margins(0.16, 0.1)
    axes.autoscale_view()
    centres = axes.transData.transform(points.reshape(-1, 2))
    taken = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in centres]
    for place in range(_NEIGHBOURS + 1):  # the frequent phrases choose their room first
        for group, group_points, colour in zip(groups, points, _COLOURS, strict=False):
            text = _shortened(relations.texts[group[place]])
            taken.append(_label(axes, text, tuple(group_points[place]), colour, place == 0, taken))
    return figure


def _label(axes: Axes, text: str, point: tuple, colour: str, bold: bool, taken: list[Bbox]) -> Bbox:
    """Writes the text in the nearest free place beside the point, and returns the room that it takes."""
    label = axes.annotate(
        text,
        point,
        (0, 0),
        textcoords="offset points",
        va="center",
        color=colour,
        weight=700 if bold else 400,
    )
    box = label.get_window_extent()
    rises = sorted(np.arange(-5, 5.5, 0.5) * _LINE, key=abs)
    offsets = [(shift, rise) for rise in rises for shift in (7, -7 - box.width)]

    def clashes(offset: tuple[float, float]) -> int:
        room = box.translated(*offset)
        return room.count_overlaps(taken) + (room.x0 < 0 or room.x1 > axes.bbox.x1)

    shift, rise = min(offsets, key=clashes)
    # Anchored at its near end, since a browser's font may be narrower than the one measured here.
    side = 7 if shift > 0 else -7
    label.set(position=(side, rise), horizontalalignment="left" if shift > 0 else "right")
    if abs(rise) > _LINE / 2:
        leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.5, "linestyle": ":", "shrinkA": 0}
        axes.annotate("", point, (side, rise), textcoords="offset points", arrowprops=leader)
    return box.translated(shift, rise).padded(1)


def _shortened(phrase: str) -> str:
    if len(phrase) > _MAX_LABEL_LENGTH:
        phrase = phrase[: _MAX_LABEL_LENGTH - 1] + "…"
    return "".join(
        character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in phrase
    )
