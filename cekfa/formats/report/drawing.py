"""The look that all plots share, and how one becomes part of a page."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

BLUE, PALE_BLUE, ORANGE, GREY, INK = "#2b59c3", "#9db4ea", "#d9770b", "#b4bac6", "#1b2130"
HALF_WIDTH, FULL_WIDTH, HEIGHT = 5.2, 10.8, 3.2

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # text stays text, which the browser draws in any script and can search
    "svg.hashsalt": "cekfa",
    "text.parse_math": False,  # a phrase may hold dollar signs
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#eceef2",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "lines.markersize": 4,
}
# Namespaces are implied inside HTML, and group ids would repeat from one plot to the next.
_NEEDLESS = re.compile(r'(?<=<g) id="[^"]*"|(?<=<svg) xmlns:xlink="[^"]*"')


@contextmanager
def report_style() -> Iterator[None]:
    """Draw and render inside this. It sets the user's own matplotlibrc aside."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def inline_svg(figure: Figure) -> str:
    stream = io.StringIO()
    figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    document = stream.getvalue()
    return _NEEDLESS.sub("", document[document.index("<svg") :])
