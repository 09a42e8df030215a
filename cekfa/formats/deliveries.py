"""A path, standard input or triples in memory, as the store receives them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cekfa.core.errors import InputError, UsageError
from cekfa.core.rows import Delivery, Table
from cekfa.formats import care
from cekfa.formats.columns import Columns
from cekfa.formats.files import FORMATS, read_file
from cekfa.formats.folders import holds_ids, open_folder
from cekfa.formats.names import count_phrases, find_roles
from cekfa.formats.text import Source, open_text
from cekfa.formats.values import read_fact


@contextmanager
def open_delivery(
    source: Source,
    *,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
) -> Iterator[Delivery]:
    """Opens a file, a benchmark folder or `-` for standard input. Read its rows before leaving the block."""
    format = format.lower() if format else None
    if format and format not in FORMATS:
        raise UsageError(f"--format {format} is unknown. Choose from {', '.join(FORMATS)}.")
    wanted = None if columns is None else Columns.parse(columns)
    path = Path(source)
    if source != "-" and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a forbidden path)
        with open_folder(path, format, wanted, encoding) as delivery:
            yield delivery
    elif holds_ids(path) and not (format or wanted) and path.with_name(care.NOUNS).exists():
        raise InputError(f"{path} holds ids, not phrases. Give its folder instead: {path.parent}")
    else:
        with open_text(source, encoding) as text:
            yield Delivery([read_file(text, format, wanted)])


def deliver_triples(triples: Iterable[object]) -> Delivery:
    """Each is (head, relation, tail), perhaps with a confidence and a sentence, or a mapping of them."""
    if hasattr(triples, "itertuples"):  # iterating over a pandas table gives only its column names
        triples = _table_rows(triples)
    rows = (read_fact(line, triple) for line, triple in enumerate(triples, 1))
    return Delivery([Table("memory", "triples", rows)])


def _table_rows(table: Any) -> Iterator[object]:
    names = [str(name) for name in table.columns]
    rows = table.itertuples(index=False, name=None)
    return (
        (dict(zip(names, row, strict=True)) for row in rows) if count_phrases(find_roles(names)) > 1 else rows
    )
