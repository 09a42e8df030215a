"""Storing and reading the vectors of phrases, and of the keys of known facts."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import Connection, text

from cekfa.core.errors import ModelError
from cekfa.core.models import VectorKind
from cekfa.store.bulk import copy_rows, stream_rows

if TYPE_CHECKING:
    import numpy as np

_VECTORS_PER_BATCH = 4096


@dataclass(frozen=True)
class Shelf:
    """One graph's vectors of one kind, in one space."""

    graph_id: int
    kind: VectorKind
    space: str

    @property
    def table(self) -> str:
        return "key_embeddings" if self.kind == "key" else "embeddings"

    @property
    def id_column(self) -> str:
        return "key_id" if self.kind == "key" else "phrase_id"

    @property
    def values(self) -> dict[str, object]:
        return {"graph": self.graph_id, "kind": self.kind, "space": self.space}


def find_space(connection: Connection, name: str) -> tuple[int, int] | None:
    """Its id and width."""
    row = connection.execute(text("SELECT id, width FROM spaces WHERE name = :name"), {"name": name}).first()
    return (row.id, row.width) if row else None


def is_complete(connection: Connection, shelf: Shelf) -> bool:
    """Whether everything in the graph's facts is already known to have its vector."""
    return connection.scalar(
        text("""
            SELECT EXISTS (
                SELECT FROM embedding_runs AS runs JOIN graphs ON graphs.id = runs.graph_id
                WHERE graphs.id = :graph AND space = :space AND kind = :kind
                  AND runs.revision = graphs.revision
            )
        """),
        shelf.values,
    )


def mark_complete(connection: Connection, shelf: Shelf, revision: int) -> None:
    connection.execute(
        text("""
            INSERT INTO embedding_runs (graph_id, space, kind, revision)
            VALUES (:graph, :space, :kind, :revision)
            ON CONFLICT (graph_id, space, kind) DO UPDATE
            SET revision = greatest(embedding_runs.revision, :revision)
        """),
        shelf.values | {"revision": revision},
    )


def missing_phrases(connection: Connection, shelf: Shelf, split: str | None = None) -> list[tuple[int, str]]:
    """The id and text of each phrase with no vector: of the facts, or else of a held-out split alone."""
    wanted = """NOT known AND id IN (
        SELECT unnest(ARRAY[head_id, relation_id, tail_id]) FROM held_out
        WHERE graph_id = %(graph)s AND split = %(split)s
    )"""
    # A text model's last digits depend on a phrase's batch, and ids would make that depend on the test facts.
    query = f"""
        SELECT id, text FROM phrases
        WHERE graph_id = %(graph)s AND kind = %(kind)s AND {wanted if split else "known"} AND NOT EXISTS (
            SELECT FROM embeddings
            WHERE phrase_id = phrases.id AND space_id = (SELECT id FROM spaces WHERE name = %(space)s)
        )
        ORDER BY key COLLATE "C"
    """
    return [row for batch in stream_rows(connection, query, shelf.values | {"split": split}) for row in batch]


def facts_missing_keys(connection: Connection, shelf: Shelf) -> list[tuple[int, str, str, str]]:
    """The id, head, relation and tail of each fact whose keys have no vectors."""
    query = """
        SELECT fact_id, head, relation, tail FROM cekfa.facts
        WHERE graph = (SELECT name FROM graphs WHERE id = %(graph)s) AND NOT EXISTS (
            SELECT FROM key_embeddings
            WHERE key_id = 2 * fact_id + 1 AND space_id = (SELECT id FROM spaces WHERE name = %(space)s)
        )
        ORDER BY fact_id
    """
    return [row for batch in stream_rows(connection, query, shelf.values) for row in batch]


def store_vectors(
    connection: Connection, shelf: Shelf, rows: Sequence[tuple[int, str]], vectors: "np.ndarray"
) -> None:
    """Under the graph's lock. Skips whatever was removed, respelled or embedded since the rows were read."""
    width = vectors.shape[1]
    space_id = _register_space(connection, shelf.space, width)
    unchanged = (
        "EXISTS (SELECT FROM facts WHERE id = given.id / 2)"
        if shelf.kind == "key"
        else "given.text = (SELECT text FROM phrases WHERE id = given.id)"
    )
    places = connection.scalars(
        text(f"""
            SELECT place - 1
            FROM unnest(CAST(:ids AS bigint[]), CAST(:texts AS text[]))
                WITH ORDINALITY AS given (id, text, place)
            WHERE {unchanged} AND NOT EXISTS (
                SELECT FROM {shelf.table} WHERE {shelf.id_column} = given.id AND space_id = :space OFFSET 0
            )
        """),
        {"ids": [row[0] for row in rows], "texts": [row[1] for row in rows], "space": space_id},
    ).all()
    prefix, halves = struct.pack(">hh", width, 0), vectors.astype(">f2")  # halfvec's wire form
    copy_rows(
        connection,
        shelf.table,
        {shelf.id_column: "int8", "space_id": "int4", "graph_id": "int4", "kind": "text", "vector": "bytea"},
        ((rows[at][0], space_id, shelf.graph_id, shelf.kind, prefix + halves[at].tobytes()) for at in places),
    )


def read_vectors(connection: Connection, shelf: Shelf, ids: "np.ndarray") -> "tuple[np.ndarray, np.ndarray]":
    """Those of the ids that have a vector, as positions in `ids`, and their float16 vectors."""
    import numpy as np  # ingest and status import this module, and start faster without it

    space_id, width = find_space(connection, shelf.space) or (None, 0)
    record = np.dtype([("id", ">i8"), ("prefix", "V4"), ("vector", ">f2", (width,))])
    vectors = np.empty((len(ids), width), dtype=np.float16)
    found = np.zeros(len(ids), dtype=bool)
    order = np.argsort(ids)
    for start in range(0, len(ids) if width else 0, _VECTORS_PER_BATCH):
        places = order[start : start + _VECTORS_PER_BATCH]
        query = f"""
            SELECT coalesce(string_agg(int8send({shelf.id_column}) || halfvec_send(vector), ''), '')
            FROM {shelf.table}
            WHERE {shelf.id_column} = ANY (CAST(%(ids)s AS bigint[])) AND space_id + 0 = %(space)s
        """
        [[(packed,)]] = stream_rows(connection, query, {"ids": ids[places].tolist(), "space": space_id})
        records = np.frombuffer(packed, dtype=record)
        places = places[np.searchsorted(ids[places], records["id"])]
        vectors[places], found[places] = records["vector"], True
    return np.flatnonzero(found), vectors if found.all() else vectors[found]


def forget_embeddings(connection: Connection, phrase_ids: Sequence[int]) -> None:
    """For phrases whose spelling has changed. They and the keys of their facts will be embedded again."""
    ids = "ANY (CAST(:ids AS bigint[]))"
    for statement in (
        f"DELETE FROM embeddings WHERE phrase_id = {ids}",
        f"""DELETE FROM key_embeddings WHERE key_id IN (
                SELECT unnest(ARRAY[2 * id, 2 * id + 1]) FROM facts
                WHERE head_id = {ids} OR relation_id = {ids} OR tail_id = {ids}
            )""",
        f"DELETE FROM embedding_runs WHERE graph_id IN (SELECT graph_id FROM phrases WHERE id = {ids})",
    ):
        connection.execute(text(statement), {"ids": list(phrase_ids)})


def forget_phrases(connection: Connection, graph_id: int) -> None:
    """Drops the vectors whose phrase or fact is gone."""
    for table, owner in (
        ("embeddings", "phrases WHERE id = phrase_id"),
        ("key_embeddings", "facts WHERE id = key_id / 2"),
    ):
        connection.execute(
            text(f"DELETE FROM {table} WHERE graph_id = :graph AND NOT EXISTS (SELECT FROM {owner})"),
            {"graph": graph_id},
        )


def forget_graph(connection: Connection, graph_id: int) -> None:
    for table in ("embeddings", "key_embeddings"):
        connection.execute(text(f"DELETE FROM {table} WHERE graph_id = :graph"), {"graph": graph_id})


def _register_space(connection: Connection, name: str, width: int) -> int:
    while (space := find_space(connection, name)) is None:
        connection.execute(
            text("INSERT INTO spaces (name, width) VALUES (:name, :width) ON CONFLICT DO NOTHING"),
            {"name": name, "width": width},
        )
    if space[1] != width:
        raise ModelError(
            f"The text model {name} is not the one that made the stored vectors. Save it under a new name."
        )
    return space[0]
