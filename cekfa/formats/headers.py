"""Tells a table's header and title from its facts."""

import re
from collections.abc import Sequence

from cekfa.formats.cells import Record
from cekfa.formats.columns import Columns, UnclearError
from cekfa.formats.hints import is_worded_as_relation
from cekfa.formats.names import PHRASES, count_phrases, find_roles, names_a_fact, plain_name
from cekfa.formats.text import Text

_HEADER_WITHIN = 30  # rows
_NUMBERED = re.compile(r"(col|column|field|var|v|x|c|unnamed|)([0-9]{1,3})")
_DIGITS = re.compile(r"\d+")


def find_header(text: Text, records: Sequence[Record], columns: Columns | None) -> Record | None:
    """Rows above it are a title, unless one of them could be a fact."""
    if all(cell.isdecimal() for record in records for cell in record.cells):
        return None
    above: Record | None = None
    for record in records[:_HEADER_WITHIN]:
        cells = record.cells
        if len(cells) < len(PHRASES):
            continue
        named = names_a_fact(cells) and not _is_one_of_a_series(record, records)
        if named or (columns and columns.match_header(cells)):
            if above is None or len(above.cells) != len(cells):
                return record
            if columns and columns.match_width(len(cells)):
                return None
            raise UnclearError(
                f"{text.name}: line {record.line} looks like a header, but line {above.line} like a fact",
                "Remove one of them, or give each column's role with --columns to read both as facts.",
            )
        if above is None and _is_vague_header(record, records):
            return record
        if len(set(filter(None, cells))) >= len(PHRASES):
            above = record
    return None


def without_title(records: list[Record]) -> list[Record]:
    """With no header to mark it, a title is a comment, or is set apart from the facts by an empty row."""
    for index, record in enumerate(records[:_HEADER_WITHIN]):
        if sum(map(bool, record.cells)) > 1:
            title = records[:index]
            set_apart = bool(title) and record.line > title[-1].line + 1
            return records[index:] if set_apart or all(row.text.startswith("#") for row in title) else records
    return records


def is_index(name: str) -> bool:
    return plain_name(name) in ("", "unnamed0", "index")


def is_numbered(names: Sequence[str]) -> bool:
    """A header such as pandas' `,0,1,2`, R's `V1,V2,V3` or Excel's `Column1,Column2,Column3`."""
    given = [name for name in names[is_index(names[0]) :] if name]
    parts = [found for name in given if (found := _NUMBERED.fullmatch(plain_name(name)))]
    if len(parts) < max(len(given), len(PHRASES)) or len({part[1] for part in parts}) > 1:
        return False
    numbers = [int(part[2]) for part in parts]
    starts = (0, 1) if parts[0][1] else (0,)
    return any(numbers == list(range(start, start + len(parts))) for start in starts)


def _is_vague_header(record: Record, records: Sequence[Record]) -> bool:
    """One that does not name all three phrases, such as `source,target,description`."""
    cells = record.cells
    if _is_one_of_a_series(record, records):
        return False
    if len(cells) == len(PHRASES) and is_worded_as_relation(cells[1]):
        return False
    middle_is_named = plain_name(cells[1]) in ("relation", "predicate", "relationship") and not any(
        other.cells[1:2] == cells[1:2] for other in records if other.cells != cells
    )
    return middle_is_named or is_numbered(cells) or count_phrases(find_roles(cells)) > 1


def _is_one_of_a_series(record: Record, records: Sequence[Record]) -> bool:
    """`entity 1` names a column, unless the column goes on with `entity 2` and `entity 3`."""
    others = [
        other.cells for other in records if len(other.cells) == len(record.cells) and other is not record
    ]
    for index, cell in enumerate(record.cells):
        stem = _DIGITS.sub("0", cell)
        if stem != "0" and _DIGITS.search(cell):
            alike = sum(cells != record.cells and _DIGITS.sub("0", cells[index]) == stem for cells in others)
            if 2 * alike > len(others):
                return True
    return False
