"""The reader for every file that has a fact on each row and a separator between its columns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile
from operator import itemgetter

from cekfa.core.rows import Rejection, Row, Table
from cekfa.formats.cells import SEPARATORS, choose_separator, is_blank, split
from cekfa.formats.checks import make_row, parse_number, reject, unstorable_fault
from cekfa.formats.columns import Columns
from cekfa.formats.layouts import Cells, Layout
from cekfa.formats.limits import MAX_LINE_LENGTH
from cekfa.formats.names import PHRASES, ROLES, Positions
from cekfa.formats.shapes import Shape, find_shape
from cekfa.formats.text import Text

_SEPARATORS = {"tsv": "\t", "csv": SEPARATORS.replace("\t", "")}


def read_table(text: Text, format: str | None, columns: Columns | None) -> Table:
    if len(text.sample[0]) >= MAX_LINE_LENGTH:
        raise text.too_long(1)
    separator = choose_separator(text.sample, _SEPARATORS.get(format or "", SEPARATORS))
    shape = find_shape(text, separator, format, columns)
    return Table(text.name, shape.layout.format, _rows(text, separator, shape))


def _picker(positions: Positions) -> Callable[[Cells], Sequence[str]]:
    """A function from a row's cells to `make_row`'s fields."""
    roles = ROLES[: max(map(ROLES.index, positions)) + 1]
    if all(len(positions.get(role, ())) == 1 for role in roles):
        return itemgetter(*(positions[role][0] for role in roles))
    parts = [("; " if role == "context" else " ", positions.get(role, ())) for role in roles]
    return lambda cells: [
        cells[indexes[0]]
        if len(indexes) == 1
        else joint.join([part for index in indexes if (part := cells[index].strip())])
        for joint, indexes in parts
    ]


def _rows(text: Text, separator: str, shape: Shape) -> Iterator[Row | Rejection]:
    layout, header = shape.layout, shape.header
    width, unwrap, pick = layout.width, layout.unwrap, _picker(layout.positions)
    header_end = header[-1] if header else None
    lines = dropwhile(lambda line: line[0] < shape.first_line, text.lines())
    for number, line, cells in split(lines, separator, shape.width):
        fault = None if len(cells) == width else _fit(cells, layout)
        if fault:
            row: Row | Rejection = reject(number, unstorable_fault(line) or fault, line)
        elif header and cells[-1].strip() == header_end and [cell.strip() for cell in cells] == header:
            continue  # files that were joined end to end repeat their header
        else:
            row = make_row(number, line, *pick(unwrap(cells) if unwrap else cells))
        if type(row) is Row or not is_blank(line, separator):
            yield row


def _fit(cells: Cells, layout: Layout) -> str | None:
    """Drops empty cells past the width and fills in optional ones, or says why the row does not fit."""
    if not cells:
        return "a quotation mark is never closed"
    count = len(cells)
    if count > layout.width and not "".join(cells[layout.width :]).strip():
        del cells[layout.width :]
        return None
    if count < layout.width and _lacks_only_extras(cells, layout):
        cells += [""] * (layout.width - count)
        return None
    return f"has {count} column{'s' * (count != 1)} instead of {layout.width}"


def _lacks_only_extras(cells: Cells, layout: Layout) -> bool:
    positions = layout.positions
    if layout.unwrap or len(cells) <= max(positions[role][0] for role in PHRASES):
        return False
    # A fraction just before the confidence column is the confidence of a row that has lost a phrase.
    is_fraction = not cells[-1].strip().isdecimal() and parse_number(cells[-1]) is not None
    return not (is_fraction and positions.get("confidence") == (len(cells),))
