"""Where a table's rows begin, and which layout its header, its content or the options give it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cekfa.core.errors import InputError
from cekfa.formats import layouts
from cekfa.formats.cells import Record, sample_records, usual_width
from cekfa.formats.columns import EXAMPLES, Columns
from cekfa.formats.layouts import Cells, Layout
from cekfa.formats.names import PHRASES, Positions, count_phrases, find_roles, names_a_fact, plain_name
from cekfa.formats.text import Text

_HEADER_WITHIN = 30  # rows
_NUMBERED = re.compile(r"(col|column|field|var|v|x|c|unnamed|)([0-9]{1,3})")
_RULE = re.compile(r"[-:=|+\s]+")
_TUPLE = re.compile(r"\s*(?:[-*]|\d+\.)?\s*(\(.*\)|\[.*\]|\{.*\}|<.*>)[,;.]?\s*")


@dataclass(frozen=True)
class Shape:
    layout: Layout
    width: int  # with any empty columns at the end
    first_line: int  # what comes before it is a title or a header
    header: Cells | None


def find_shape(text: Text, separator: str, format: str | None, columns: Columns | None) -> Shape:
    records = sample_records(text.sample, separator)
    header = _find_header(text, records, columns)
    width = len(header.cells) if header else usual_width(records, len(PHRASES))[0]
    records = sample_records(text.sample, separator, width or None)
    if header:
        body = [record for record in records if record.line > header.line + header.text.count("\n")]
        first_line = header.line + 1
        if body and _RULE.fullmatch(body[0].text):
            first_line = body.pop(0).line + 1
    else:
        body = _without_title(records)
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
    return Shape(layout, len(names) if names else width, first_line, names)


def _choose_layout(
    names: Cells | None, sample: list[Cells], plain: str, format: str | None, columns: Columns | None
) -> Layout | None:
    width = len(names or (sample[0] if sample else ()))
    positions: Positions | None = None
    if columns:
        positions = (names and columns.match_header(names)) or columns.match_width(width)
    elif names and not _is_numbered(names):
        if list(map(plain_name, names[: len(layouts.OLLIE_HEADER)])) == layouts.OLLIE_HEADER:
            return layouts.ollie_layout(width)
        positions = find_roles(names) if names_a_fact(names) else None
    elif names and not sample:
        positions = layouts.plain_positions([["0"] + [""] * (width - 1)])
    elif sample:
        skipped = int(names is not None and _is_index(names[0]))
        layout = _content_layout([cells[skipped:] for cells in sample], plain, format)
        return layout and (_shifted(layout) if skipped else layout)
    return Layout(plain, width, positions) if positions else None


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


def _find_header(text: Text, records: Sequence[Record], columns: Columns | None) -> Record | None:
    numbers_only = all(cell.isdecimal() for record in records for cell in record.cells)
    above: Record | None = None
    for record in records[:_HEADER_WITHIN]:
        cells = record.cells
        if numbers_only or len(cells) < len(PHRASES):
            continue
        if names_a_fact(cells) or (columns and columns.match_header(cells)):
            if above is None or len(above.cells) != len(cells):
                return record
            if columns and columns.match_width(len(cells)):
                return None
            raise text.error(
                f"this looks like a header, but line {above.line} above it looks like a fact. Remove one of "
                "them, or give each column's role with --columns to read both as facts.",
                record.line,
            )
        if above is None and (_is_numbered(cells) or count_phrases(find_roles(cells)) > 1):
            return record
        if len(set(filter(None, cells))) >= len(PHRASES):
            above = record
    return None


def _is_index(name: str) -> bool:
    return plain_name(name) in ("", "unnamed0", "index")


def _is_numbered(names: Cells) -> bool:
    """A header such as pandas' `,0,1,2`, R's `V1,V2,V3` or Excel's `Column1,Column2,Column3`."""
    given = [name for name in names[_is_index(names[0]) :] if name]
    parts = [found for name in given if (found := _NUMBERED.fullmatch(plain_name(name)))]
    if len(parts) < max(len(given), len(PHRASES)) or len({part[1] for part in parts}) > 1:
        return False
    numbers = [int(part[2]) for part in parts]
    return any(numbers == list(range(start, start + len(parts))) for start in (0, int(bool(parts[0][1]))))


def _without_title(records: list[Record]) -> list[Record]:
    """With no header to mark it, a title is what an empty row sets apart from the first fact."""
    for index, record in enumerate(records[:_HEADER_WITHIN]):
        if sum(map(bool, record.cells)) > 1:
            return records[index:] if index and record.line > records[index - 1].line + 1 else records
    return records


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
    return 2 * sum(bool(_TUPLE.fullmatch(record.text)) for record in body) > len(body)


def _unclear(
    text: Text, names: Cells | None, body: Sequence[Record], format: str | None, columns: Columns | None
) -> InputError:
    if text.start.count("\0") > len(text.start) // 4:
        return text.error("this is full of NUL bytes. If it is text, try --encoding utf-16-le.")
    width = usual_width(body, len(PHRASES))[0] or usual_width(body, 1)[0]
    cells = names or next(iter(_sample(body, width)), [])
    found = f"{len(cells)} column{'s' * (len(cells) != 1)}: {show_columns(cells)}"
    if not names and _in_brackets(body):
        return text.error(f"its rows are in brackets, with {found}. Remove the brackets, or save it as JSON.")
    if len(cells) < len(PHRASES):
        return text.error(
            f"a fact needs a head, a relation and a tail, but this has {found}. Separate them with tabs or "
            "commas, or name an extractor's format with --format."
        )
    if columns:
        return text.error(f"--columns {columns} does not fit its {found}. {EXAMPLES}")
    if format in layouts.EXTRACTOR_FORMATS:
        return text.error(f"--format {format} does not fit its {found}. Leave it out, or use --columns.")
    return text.error(f"cannot tell the head, relation and tail among its {found}. Use --columns. {EXAMPLES}")


def show_columns(cells: Sequence[str]) -> str:
    shown = [repr(cell if len(cell) <= 40 else cell[:37] + "...") for cell in cells[:25]]
    return ", ".join(shown + ["..."] * (len(cells) > len(shown)))
