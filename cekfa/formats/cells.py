"""Lines into cells: which separator a table uses, and when a quotation mark is only text.

Extractors write tab-separated text with no quoting, while spreadsheets and pandas quote it as they do CSV.
`csv.reader` alone would let one stray mark swallow the rows after it, so its reading of a record is taken
only when it fits the table.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cekfa.formats.checks import parse_number
from cekfa.formats.limits import MAX_LINE_LENGTH
from cekfa.formats.names import names_a_fact

SEPARATORS = "\t,;|"

QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_NEEDS_QUOTES = re.compile(r'[",;\t\n]')
_NOT_DATA = re.compile(r"```\w*|sep=.?")
_WIDEST = 100  # cells in a row of several lines, when the table's width is unknown

_Line = tuple[int, str]


class Record(NamedTuple):
    line: int
    text: str
    cells: list[str]  # empty when a quotation mark is never closed


def split(
    lines: Iterable[_Line], separator: str, width: int | None = None
) -> Iterator[tuple[int, str, list[str]]]:
    """The fields of a Record for each row, as plain tuples for speed. `width` is the table's, if known."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    source = iter(lines)
    again: deque[_Line] = deque()
    for numbered in source:
        number, line = numbered
        if '"' not in line:
            yield number, line, line.split(separator)
            continue
        again.append(numbered)
        while again:
            yield _quoted_record(again, source, separator, width)


def sample_records(lines: Sequence[str], separator: str, width: int | None = None) -> list[Record]:
    """The rows that hold something, with their cells stripped."""
    return [
        Record(number, text, [cell.strip() for cell in cells])
        for number, text, cells in split(enumerate(lines, 1), separator, width)
        if not is_blank(text, separator)
    ]


def is_blank(text: str, separator: str) -> bool:
    """An empty row, a Markdown code fence, or the line that tells Excel the separator."""
    return not text.replace(separator, "").replace('""', "").strip() or bool(
        _NOT_DATA.fullmatch(text.strip())
    )


def usual_width(records: Iterable[Record], least: int) -> tuple[int, int]:
    """The most common number of cells that is at least `least`, and how many records have it."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) >= least)
    return max(widths.items(), key=lambda item: (item[1], -item[0]), default=(0, 0))


def choose_separator(lines: Sequence[str], separators: str) -> str:
    """The one that divides a header, or else gives the most rows of equal width."""

    def merit(separator: str) -> tuple[bool, bool, int, int, int]:
        records = sample_records(lines, separator)
        divided = sum(len(record.cells) > 1 for record in records)
        # Tabs are rare in prose, and a comma in prose has a space after it.
        tabbed = separator == "\t" and 2 * divided > len(records)
        spaced = sum(line.count(separator + " ") for line in lines)
        headed = bool(records) and names_a_fact(records[0].cells)
        return headed, tabbed, usual_width(records, 3)[1], divided, -spaced

    return max(separators, key=merit)


def _quoted_record(
    again: deque[_Line], source: Iterator[_Line], separator: str, width: int | None
) -> tuple[int, str, list[str]]:
    """Reads one record from `again`, then `source`. Lines that prove not to belong go back to `again`."""
    taken = [again.popleft()]
    number, first = taken[0]
    plain = first.split(separator)
    if not any(cell.lstrip(" ").startswith('"') for cell in plain):
        return number, first, plain

    def feed() -> Iterator[str]:
        size, whole_rows, later_cells = 0, 0, 0
        while True:
            line = taken[-1][1]
            size += len(line) + 1
            whole_rows += line.count("\t") >= (width or 3) - 1
            if size > MAX_LINE_LENGTH + 1 or (separator == "\t" and whole_rows > 1):
                return
            yield line + "\n"
            if len(taken) > 1:  # it began inside quotation marks, so every second part is outside them
                later_cells += "".join(line.split('"')[1::2]).count(separator)
                if later_cells >= (width or _WIDEST):
                    return
            following = again.popleft() if again else next(source, None)
            if following is None:
                return
            taken.append(following)

    try:
        cells = next(csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True), [])
    except csv.Error:
        cells = []
    if len(taken) == 1 and len(cells) == len(plain):
        return number, first, _unquote(plain) if separator == "\t" else cells
    fits = len(cells) == width if width else len(cells) > 1 + (separator == "\t")
    if fits or (cells and len(taken) == 1 and separator != "\t"):
        return number, "\n".join(line for _, line in taken), cells
    again.extendleft(reversed(taken[1:]))
    if separator != "\t" and any(cell.count('"') % 2 for cell in plain):
        return number, first, []
    return number, first, _unquote(plain)


def _unquote(cells: list[str]) -> list[str]:
    """Removes the marks that a program added: around all text, or around a cell that needs them."""
    cells = [cell.strip() for cell in cells]
    quoted = [bool(QUOTED.fullmatch(cell)) for cell in cells]
    all_quoted = all(
        is_quoted or not cell or cell == "NA" or parse_number(cell) is not None
        for cell, is_quoted in zip(cells, quoted, strict=True)
    )
    return [
        cell[1:-1].replace('""', '"')
        if is_quoted and (all_quoted or _NEEDS_QUOTES.search(cell[1:-1]) or not cell[1:-1].strip())
        else cell
        for cell, is_quoted in zip(cells, quoted, strict=True)
    ]
