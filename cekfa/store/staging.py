"""Streaming rows into temporary tables, where they wait for `store.merging`. Nothing here takes a lock."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, islice

import psycopg
from sqlalchemy import Connection, text

from cekfa.core.phrases import Kind, phrase_key, tidy
from cekfa.core.progress import Advance
from cekfa.core.rows import Row, Split, Table

_BATCH_ROWS = 20_000
_REMEMBERED_SPELLINGS = 300_000

Keys = Mapping[tuple[Kind, str], str]


@dataclass(frozen=True)
class StagedFile:
    id: int
    name: str
    location: str
    format: str


class _Numbering(dict[str, int]):
    """Numbers spellings as they appear, so that the server joins integers and each is normalised once."""

    def __init__(self, kind: Kind, split: Split, distinct_keys: Keys, numbers: Iterator[int]) -> None:
        self.unsent: list[tuple[object, ...]] = []
        self._kind = kind
        self._known = split == "train"
        self._keys = {spelling: key for (of, spelling), key in distinct_keys.items() if of == kind}
        self._numbers = numbers

    def __missing__(self, spelling: str) -> int:
        if len(self) >= _REMEMBERED_SPELLINGS:
            self.clear()
        number = self[spelling] = next(self._numbers)
        shown = tidy(spelling)
        key = self._keys.get(spelling)
        self.unsent.append(
            (number, self._known, key is not None, self._kind, key or phrase_key(shown), shown)
        )
        return number


class Staging:
    """Fills `incoming_rows` and `incoming_phrases`, which last until the transaction ends."""

    def __init__(self, connection: Connection, graph_name: str) -> None:
        self.files: list[StagedFile] = []
        self._connection = connection
        self._numbers = count()
        self._stored_keys = _keys_kept_apart(connection, graph_name)
        connection.execute(
            text("""
                CREATE TEMP TABLE incoming_phrases (
                    number bigint, known boolean, kept_apart boolean, kind text, key text, text text
                ) ON COMMIT DROP;
                CREATE TEMP TABLE incoming_rows (
                    id bigint DEFAULT nextval('row_ids'), file_id bigint,
                    head_number bigint, relation_number bigint, tail_number bigint, split text,
                    line bigint, head text, relation text, tail text,
                    confidence double precision, sentence text, context text, document text
                ) ON COMMIT DROP
            """)
        )

    def add(
        self, table: Table, rows: Iterable[Row], *, location: str, distinct_keys: Keys, advance: Advance
    ) -> None:
        """Stages the chosen rows of a table."""
        file_id = self._connection.execute(text("SELECT nextval('files_id_seq')")).scalar_one()
        self.files.append(StagedFile(file_id, table.file, location, table.format))
        keys = {**distinct_keys, **self._stored_keys}
        nouns = _Numbering("noun", table.split, keys, self._numbers)
        relations = _Numbering("relation", table.split, keys, self._numbers)
        rows = iter(rows)
        driver = self._connection.connection.driver_connection
        assert isinstance(driver, psycopg.Connection)
        with driver.cursor() as cursor:
            copied = _BATCH_ROWS
            while copied == _BATCH_ROWS:
                with cursor.copy(_COPY_ROWS) as copy:
                    for row in islice(rows, _BATCH_ROWS):
                        numbers = nouns[row.head], relations[row.relation], nouns[row.tail]
                        copy.write_row((file_id, table.split, *numbers, *row))
                copied = cursor.rowcount
                with cursor.copy("COPY incoming_phrases FROM STDIN") as copy:
                    for numbering in (nouns, relations):
                        for phrase in numbering.unsent:
                            copy.write_row(phrase)
                        numbering.unsent.clear()
                advance(copied)


_COPY_ROWS = f"""
    COPY incoming_rows (file_id, split, head_number, relation_number, tail_number, {", ".join(Row._fields)})
    FROM STDIN
"""


def _keys_kept_apart(connection: Connection, graph_name: str) -> Keys:
    """Lets a later file's `May` find the phrase that a benchmark keeps apart from `may`."""
    rows = connection.execute(
        text("""
            SELECT kind, text, key FROM phrases AS own
            WHERE kept_apart AND graph_id + 0 = (SELECT id FROM graphs WHERE name = :name) AND 1 = (
                SELECT count(*) FROM phrases
                WHERE text = own.text AND kind = own.kind AND graph_id + 0 = own.graph_id
            )
        """),
        {"name": graph_name},
    )
    return {(kind, shown): key for kind, shown, key in rows}
