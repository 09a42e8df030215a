"""Results on stdout and notices on stderr. Users' text is shown as text, never obeyed by the terminal."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import TypeVar

from cekfa.core.serialize import to_json

Result = TypeVar("Result")

# Control codes, line breaks, marks that reorder a line, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNESCAPED_BY_JSON = re.compile(f"(?!\n){_UNPRINTABLE.pattern}")
_GAP = "  "


def printable(text: str) -> str:
    """One line, with each control code written as its escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def show(result: Result, as_json: bool, render: Callable[[Result], object]) -> None:
    """Prints a command's result as JSON, or through `render` for a person."""
    if as_json:
        print_json(result)
    else:
        render(result)


def print_json(value: object) -> None:
    is_unicode = (sys.stdout.encoding or "").lower() == "utf-8"
    document = json.dumps(
        to_json(value), ensure_ascii=not is_unicode, indent=2 if sys.stdout.isatty() else None
    )
    print(_UNESCAPED_BY_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", document))


def print_line(text: str = "") -> None:
    print(printable(text))


def notice(message: str) -> None:
    """A remark that is no part of the result."""
    print(printable(message), file=sys.stderr, flush=True)


def print_fields(fields: Mapping[str, object]) -> None:
    """One label and value on each line."""
    width = max(map(len, fields), default=0)
    for label, value in fields.items():
        print_line(f"{label:<{width}}{_GAP}{_cell(value)}".rstrip())


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], *, title: str | None = None
) -> None:
    """Aligned columns, numbers to the right. Nothing is cut: a terminal that is too narrow gets folded cells.

    None is an empty cell, and a float has three decimals: pass a string for any other form.
    """
    from rich.cells import cell_len

    values = list(rows)
    header = [printable(column) for column in columns]
    body = [[_cell(value) for value in row] for row in values]
    numeric = [all(_is_number(row[index]) for row in values) and bool(values) for index in range(len(header))]
    widths = [max(map(cell_len, column)) for column in zip(header, *body, strict=True)]
    if title:
        print_line(title)
    if sys.stdout.isatty() and _print_folded(header, body, numeric, widths):
        return
    for row in (header, ["-" * width for width in widths], *body):
        paddings = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = zip(row, paddings, numeric, strict=True)
        print(
            _GAP.join(padding + cell if right else cell + padding for cell, padding, right in cells).rstrip()
        )


def _print_folded(header: list[str], body: list[list[str]], numeric: list[bool], widths: list[int]) -> bool:
    """Prints the table with folded cells if it is wider than the terminal and folding can make it fit."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    gaps = len(_GAP) * len(widths)
    if not sum(min(width, 8) for width in widths) + gaps <= console.width < sum(widths) + gaps:
        return False
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name, right in zip(header, numeric, strict=True):
        table.add_column(Text(name), justify="right" if right else "left", overflow="fold")
    for row in body:
        table.add_row(*map(Text, row))
    console.print(table)
    return True


def _is_number(value: object) -> bool:
    return value is None or (isinstance(value, int | float | Decimal) and not isinstance(value, bool))


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return local_time(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3f}" if isinstance(value, float) else printable(str(value))
