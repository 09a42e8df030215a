"""What the readers' tests share."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from cekfa.core.rows import Rejection, Row
from cekfa.formats import open_delivery

FACTS = [
    ("ada lovelace", "wrote", "the notes"),
    ("Curaçao", "is in", "the Caribbean, south"),
    ("alan turing", "was born in", "1912"),
]


@dataclass(frozen=True)
class Reading:
    format: str
    rows: list[Row]
    rejections: list[Rejection]

    @property
    def facts(self):
        return [(row.head, row.relation, row.tail) for row in self.rows]

    @property
    def reasons(self):
        return {rejection.line: rejection.reason for rejection in self.rejections}


def collect(table):
    rows = list(table.rows)
    kept = [row for row in rows if isinstance(row, Row)]
    return Reading(table.format, kept, [row for row in rows if isinstance(row, Rejection)])


def read_path(path, **options):
    with open_delivery(path, **options) as delivery:
        (table,) = delivery.tables
        return collect(table)


def read(content, **options):
    """From a file whose name says nothing of its format."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "facts")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_path(path, **options)


def tabbed(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)
