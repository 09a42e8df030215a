"""Writes rows as TSV, CSV, JSON Lines or N-Triples."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TextIO
from urllib.parse import quote

from cekfa.core.errors import UsageError
from cekfa.core.serialize import to_json
from cekfa.formats.names import PHRASES

_WriteRow = Callable[[Sequence[object]], object]

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")
_KINDS = ("noun", "relation", "noun")


def write(format: str, columns: Sequence[str], rows: Iterable[Sequence[object]], stream: TextIO) -> int:
    """Returns the number of rows. A file for `stream` should be opened with `newline=""`."""
    if format not in _WRITERS:
        raise UsageError(f"--format {format} is unknown. Choose from {', '.join(FORMATS)}.")
    write_row = _WRITERS[format](columns, stream)
    count = 0
    for row in rows:
        write_row(row)
        count += 1
    return count


def _table(separator: str, columns: Sequence[str], stream: TextIO) -> _WriteRow:
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    return lambda row: writer.writerow(map(_cell, row))


def _cell(value: object) -> object:
    """Text that a spreadsheet would run gets the apostrophe that marks it as text."""
    value = to_json(value)
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    if _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        value = "'" + value
    # Before Python 3.13 a bare carriage return is not quoted, and would begin a new row.
    return value.replace("\r\n", "\n").replace("\r", "\n")


def _json_lines(columns: Sequence[str], stream: TextIO) -> _WriteRow:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    return lambda row: stream.write(encode(dict(zip(columns, map(to_json, row), strict=True))) + "\n")


def _n_triples(columns: Sequence[str], stream: TextIO) -> _WriteRow:
    """Each phrase becomes an IRI that holds its whole text, so facts that share a phrase are linked."""
    if not set(PHRASES) <= set(columns):
        raise UsageError("N-Triples needs a head, a relation and a tail. Choose another format.")
    parts = [(kind, columns.index(role)) for kind, role in zip(_KINDS, PHRASES, strict=True)]

    def write_row(row: Sequence[object]) -> None:
        terms = (f"<urn:cekfa:{kind}:{quote(str(row[index]), safe='')}>" for kind, index in parts)
        stream.write(" ".join(terms) + " .\n")

    return write_row


_WRITERS: dict[str, Callable[[Sequence[str], TextIO], _WriteRow]] = {
    "tsv": partial(_table, "\t"),
    "csv": partial(_table, ","),
    "jsonl": _json_lines,
    "nt": _n_triples,
}
FORMATS = tuple(_WRITERS)
