"""A file of queries: facts with `?` for the head or the tail."""

from collections.abc import Iterator

from cekfa.core.answers import Query
from cekfa.core.errors import InputError
from cekfa.core.rows import Rejection
from cekfa.formats.columns import UnclearError
from cekfa.formats.files import read_file
from cekfa.formats.text import Source, open_text

_UNKNOWN = "?"
_ADVICE = "Write each query as a head, a relation and a tail, with ? for either the head or the tail."


def read_queries(path: Source, *, encoding: str = "utf-8") -> Iterator[Query]:
    """Raises InputError at the first row that is not a query."""
    with open_text(path, encoding) as text:
        try:
            table = read_file(text)
        except UnclearError as error:
            raise InputError(f"{error.problem}. {_ADVICE}") from None
        for row in table.rows:
            if isinstance(row, Rejection):
                raise text.error(f"{row.reason}. {_ADVICE}", row.line)
            if row.relation == _UNKNOWN:
                raise text.error(f"a relation cannot be predicted. {_ADVICE}", row.line)
            if (row.head == _UNKNOWN) == (row.tail == _UNKNOWN):
                count = "two" if row.head == _UNKNOWN else "no"
                raise text.error(f"has {count} unknowns. {_ADVICE}", row.line)
            if row.tail == _UNKNOWN:
                yield Query(row.head, row.relation, "tail")
            else:
                yield Query(row.tail, row.relation, "head")
