"""Where a table's rows begin, and which layout its header, its content or the options give it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cekfa.core.errors import InputError
from cekfa.formats import layouts
from cekfa.formats.cells import Record, sample_records, usual_width
from cekfa.formats.columns import EXAMPLES, Columns, UnclearError, show_columns
from cekfa.formats.headers import find_header, is_index, is_numbered, without_title
from cekfa.formats.layouts import Cells, Layout
from cekfa.formats.names import PHRASES, find_roles, names_a_fact
from cekfa.formats.text import Text

_RULE = re.compile(r"[-:|+\s]+")  # under the header of a table from Markdown or psql
_TUPLE = re.compile(r"(?:[-*]|\d+\.)?\s*(\(.*\)|\[.*\]|\{.*\}|<.*>)[,;.]?")


@dataclass(frozen=True)
class Shape:
    layout: Layout
    width: int  # with any empty columns at the end
    first_line: int  # what comes before it is a title or a header
    header: Cells | None


def find_shape(text: Text, separator: str, format: str | None, columns: Columns | None) -> Shape:
    records = sample_records(text.sample, separator)
    header = find_header(text, records, columns)
    width = len(header.cells) if header else usual_width(records, len(PHRASES))[0]
    records = sample_records(text.sample, separator, width or None)
    if header:
        body = [record for record in records if record.line > header.line + header.text.count("\n")]
        first_line = header.line + 1
        if separator == "|" and body and _RULE.fullmatch(body[0].text):
            first_line = body.pop(0).line + 1
    else:
        body = without_title(records)
        first_line = body[0].line if body else 1
    names = header.cells if header else None
    plain = "tsv" if separator == "\t" else "csv"
    if names and _lacks_row_number(names, body):
        names = ["", *names]
    sample = _sample(body, len(names) if names else width)
    layout = None
    if columns or format or separator == "\t" or names or _is_table(body, width):
        layout = _choose_layout(names, sample, plain, format, columns)
    if layout is None:
        raise _unclear(text, names, body, format, columns)
    if layout.format == "tsv" and not (names or columns):
        layout = _with_optional_columns(layout, body)
    return Shape(layout, len(names) if names else width, first_line, names)


def _choose_layout(
    names: Cells | None, sample: list[Cells], plain: str, format: str | None, columns: Columns | None
) -> Layout | None:
    if columns or (names and not is_numbered(names)):
        width = len(names or (sample[0] if sample else ()))
        if columns:
            positions = (names and columns.match_header(names)) or columns.match_width(width)
        else:
            positions = find_roles(names) if names and names_a_fact(names) else None
        if not positions:
            return None
        return layouts.header_layout(names, positions, plain) if names else Layout(plain, width, positions)
    if not sample:
        return None
    skipped = int(names is not None and is_index(names[0]))
    layout = _content_layout([cells[skipped:] for cells in sample], plain, format)
    return _shifted(layout) if layout and skipped else layout


def _with_optional_columns(layout: Layout, body: Sequence[Record]) -> Layout:
    """Tab-separated facts of which only some have a confidence or a sentence after them."""
    widest = max(len(record.cells) for record in body)
    if widest > layout.width:
        positions = layouts.plain_positions(_sample(body, widest))
        if positions and positions.items() > layout.positions.items():
            return Layout(layout.format, widest, positions)
    return layout


def _content_layout(sample: list[Cells], plain: str, format: str | None) -> Layout | None:
    width = len(sample[0])
    filled = max(index for cells in sample for index, cell in enumerate(cells) if cell or not index) + 1
    if format not in ("tsv", "csv"):
        for kept in range(width, max(filled, len(PHRASES)) - 1, -1):
            if layout := layouts.extractor_layout([cells[:kept] for cells in sample], format):
                return layout
    if format in layouts.EXTRACTOR_FORMATS or width < len(PHRASES):
        return None
    width = max(filled, len(PHRASES))
    positions = layouts.plain_positions([cells[:width] for cells in sample])
    return Layout(plain, width, positions) if positions else None


def _shifted(layout: Layout) -> Layout:
    """The layout behind a column of row numbers."""
    unwrap = layout.unwrap or list
    return replace(layout, width=layout.width + 1, unwrap=lambda cells: unwrap(cells[1:]))


def _lacks_row_number(names: Cells, body: Sequence[Record]) -> bool:
    """R leaves the column of row numbers out of its header."""
    rows = [record.cells for record in body]
    longer = all(len(cells) == len(names) + 1 and cells[-1] for cells in rows)
    return bool(rows) and longer and layouts.counts_rows(rows)


def _sample(body: Sequence[Record], width: int) -> list[Cells]:
    return [record.cells for record in body if width and len(record.cells) == width]


def _is_table(body: Sequence[Record], width: int) -> bool:
    """Prose has commas too, and so have facts written as `(head, relation, tail)`."""
    fitting = sum(len(record.cells) == width for record in body)
    return 2 * fitting >= len(body) and not _in_brackets(body)


def _in_brackets(body: Sequence[Record]) -> bool:
    return 2 * sum(bool(_TUPLE.fullmatch(record.text.strip())) for record in body) > len(body)


def _unclear(
    text: Text, names: Cells | None, body: Sequence[Record], format: str | None, columns: Columns | None
) -> InputError:
    if text.start.count("\0") > len(text.start) // 4:
        return text.error("this is full of NUL bytes. If it is text, try --encoding utf-16-le.")
    width = usual_width(body, len(PHRASES))[0] or usual_width(body, 1)[0]
    cells = names or next(iter(_sample(body, width)), [])
    found = f"{len(cells)} column{'s' * (len(cells) != 1)}: {show_columns(cells)}"
    if not names and _in_brackets(body):
        problem, advice = f"its rows are in brackets, with {found}", "Remove them, or save it as JSON."
    elif len(cells) < len(PHRASES):
        problem = f"expected a head, a relation and a tail, but found {found}"
        advice = "Separate the three with tabs or commas."
    elif columns:
        problem, advice = f"--columns {columns} does not fit its {found}", EXAMPLES
    elif format in layouts.EXTRACTOR_FORMATS:
        problem, advice = f"--format {format} does not fit its {found}", "Leave it out, or use --columns."
    else:
        problem = f"cannot tell the head, relation and tail among its {found}"
        advice = f"Use --columns. {EXAMPLES}"
    return UnclearError(f"{text.name}: {problem}", advice)
