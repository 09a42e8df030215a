"""Writing facts and predictions out."""

import math
import os
from contextlib import nullcontext
from pathlib import Path
from typing import TextIO

from cekfa.api.base import GraphBase
from cekfa.core.errors import UsageError
from cekfa.core.files import replacing
from cekfa.core.status import Exported
from cekfa.store import graphs, reading

_FORMAT_OF_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".nt": "nt"}
_OTHER_SUFFIXES = (".json", ".gz", ".zip", ".xls", ".xlsx", ".parquet")


def format_of(path: Path) -> str:
    """The format that a file's name asks for."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_SUFFIXES:
        raise UsageError(f"cekfa writes no {suffix} files. End the name in .tsv, .csv, .jsonl or .nt.")
    return _FORMAT_OF_SUFFIX.get(suffix, "tsv")


class Exporting(GraphBase):
    def export(
        self,
        output: str | os.PathLike[str] | TextIO,
        *,
        what: str = "facts",
        format: str | None = None,
        min_confidence: float | None = None,
    ) -> Exported:
        """Writes the `facts` or the `predictions` to a stream, or to a file that appears once it is whole.

        `format` is tsv, csv, jsonl or nt. By default the file's name decides, and otherwise it is tsv.
        """
        from cekfa.formats import exporters

        if what not in reading.EXPORTED_COLUMNS:
            raise UsageError(f"Export facts or predictions, not {what!r}. Name a file with --output.")
        if min_confidence is not None and (what != "predictions" or not math.isfinite(min_confidence)):
            raise UsageError("--min-confidence takes a number, and applies to `export predictions`.")
        target = Path(output) if isinstance(output, str | os.PathLike) else output
        path = target if isinstance(target, Path) else None
        format = format.lower() if format else format_of(path) if path else "tsv"
        with (
            replacing(target) if isinstance(target, Path) else nullcontext(target) as stream,
            self._database.read() as connection,
        ):
            graphs.require_graph(connection, self.name)
            with reading.stream_export(connection, self.name, what, min_confidence) as rows:
                count = exporters.write(format, reading.EXPORTED_COLUMNS[what], rows, stream)
        return Exported(count, format, str(path) if path else None)
