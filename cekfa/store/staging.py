"""Streaming rows into temporary tables, where they wait for `store.merging`. Nothing here takes a lock."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count, islice

from sqlalchemy import Connection, text

from cekfa.core.phrases import Kind, phrase_key, tidy
from cekfa.core.rows import Row, Split, Table
from cekfa.store.bulk import copy_rows

_BATCH_ROWS = 20_000
_REMEMBERED_SPELLINGS = 400_000

_PHRASE_COLUMNS = {
    "number": "integer",
    "known": "boolean",
    "kept_apart": "boolean",
    "kind": "text",
    "key": "text",
    "text": "text",
}
_ROW_COLUMNS = (
    {"file_id": "bigint", "split": "text"}
    | dict.fromkeys(("head_number", "relation_number", "tail_number"), "integer")
    | dict.fromkeys(Row._fields, "text")
    | {"line": "bigint", "confidence": "float8"}
)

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
        self._numbers = count(1)
        self._stored_keys = _keys_kept_apart(connection, graph_name)
        connection.execute(
            text(f"""
                CREATE TEMP TABLE incoming_phrases ({_declare(_PHRASE_COLUMNS)}) ON COMMIT DROP;
                CREATE TEMP TABLE incoming_rows (
                    id bigint DEFAULT nextval('row_ids'), {_declare(_ROW_COLUMNS)}
                ) ON COMMIT DROP;
                ALTER TABLE incoming_phrases ALTER key TYPE text COLLATE "C"  -- which sorts fastest
            """)
        )

    def add(self, table: Table, rows: Iterable[Row], *, location: str, distinct_keys: Keys) -> None:
        """Stages the chosen rows of a table."""
        file_id = self._connection.execute(text("SELECT nextval('files_id_seq')")).scalar_one()
        self.files.append(StagedFile(file_id, table.file, location, table.format))
        keys = {**distinct_keys, **self._stored_keys}
        nouns = _Numbering("noun", table.split, keys, self._numbers)
        relations = _Numbering("relation", table.split, keys, self._numbers)
        split = table.split
        numbered = (
            (file_id, split, nouns[row.head], relations[row.relation], nouns[row.tail], *row) for row in rows
        )
        # A connection carries one COPY at a time, so rows and their new spellings take turns.
        for first in numbered:
            batch = chain([first], islice(numbered, _BATCH_ROWS - 1))
            copy_rows(self._connection, "incoming_rows", _ROW_COLUMNS, batch)
            copy_rows(
                self._connection, "incoming_phrases", _PHRASE_COLUMNS, chain(nouns.unsent, relations.unsent)
            )
            nouns.unsent.clear()
            relations.unsent.clear()


def keep(connection: Connection, table: str, query: str, **parameters: int) -> None:
    """Stores a query's rows until the transaction ends, with statistics for the planner."""
    connection.execute(text(f"CREATE TEMP TABLE {table} ON COMMIT DROP AS {query}"), parameters)
    connection.execute(text(f"ANALYZE {table}"))


def _declare(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {kind}" for name, kind in columns.items())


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
