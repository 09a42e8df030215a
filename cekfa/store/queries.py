"""Stored queries, which are also the queue that any number of processes work through."""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, text

from cekfa.core.answers import Query
from cekfa.store.graphs import GraphRow


class Term(NamedTuple):
    """A phrase of a query or a prediction. The id is None if the graph lacks it."""

    id: int | None
    key: str
    text: str


class Asking(NamedTuple):
    """How much of a query's ranking is stored."""

    top: int
    min_confidence: float | None = None


def store_queries(
    connection: Connection, graph_id: int, queries: Sequence[tuple[Term, Term, str]]
) -> list[int]:
    """The id of each (phrase, relation, direction). Two spellings of one query share it."""
    digests = [_digest(phrase.key, relation.key, direction) for phrase, relation, direction in queries]
    phrases, relations, directions = zip(*queries, strict=True)
    # In the order of their digests, so that two processes never wait for each other's new rows.
    connection.execute(
        text("""
            INSERT INTO queries (graph_id, digest, direction, phrase, relation, phrase_id, relation_id)
            SELECT :graph, * FROM unnest(
                CAST(:digests AS uuid[]), CAST(:directions AS text[]), CAST(:phrases AS text[]),
                CAST(:relations AS text[]), CAST(:phrase_ids AS bigint[]), CAST(:relation_ids AS bigint[])
            ) ORDER BY 2
            ON CONFLICT DO NOTHING
        """),
        {
            "graph": graph_id,
            "digests": digests,
            "directions": list(directions),
            "phrases": [term.text for term in phrases],
            "relations": [term.text for term in relations],
            "phrase_ids": [term.id for term in phrases],
            "relation_ids": [term.id for term in relations],
        },
    )
    return list(
        connection.scalars(
            text("""
                SELECT (SELECT id FROM queries WHERE graph_id = :graph AND digest = given.digest)
                FROM unnest(CAST(:digests AS uuid[])) WITH ORDINALITY AS given (digest, place) ORDER BY place
            """),
            {"graph": graph_id, "digests": digests},
        )
    )


def take_query(connection: Connection, graph_id: int, phrase: Term, relation: Term, direction: str) -> int:
    """Stores one query and locks it in a single statement, waiting for whoever is answering it."""
    return connection.exec_driver_sql(
        """
        INSERT INTO queries (graph_id, digest, direction, phrase, relation, phrase_id, relation_id)
        VALUES (%s, %s, %s, %s, %s, %s, %s)
        ON CONFLICT (graph_id, digest) DO UPDATE SET direction = queries.direction
        RETURNING id
        """,
        (
            graph_id,
            _digest(phrase.key, relation.key, direction),
            direction,
            phrase.text,
            relation.text,
            phrase.id,
            relation.id,
        ),
    ).scalar_one()


def claim(connection: Connection, query_ids: Sequence[int]) -> set[int]:
    """Those that nobody else is answering. They are the caller's until its transaction ends in any way."""
    return set(
        connection.scalars(
            text(
                "SELECT id FROM queries WHERE id = ANY (CAST(:ids AS bigint[])) FOR NO KEY UPDATE SKIP LOCKED"
            ),
            {"ids": list(query_ids)},
        )
    )


def outstanding(
    connection: Connection, graph: GraphRow, model_id: int, query_ids: Sequence[int], asking: Asking
) -> list[int]:
    """Those that the model has not answered in this way, for the graph as it stands or later."""
    return list(
        connection.scalars(
            text("""
                SELECT id FROM queries WHERE id = ANY (CAST(:ids AS bigint[])) AND NOT EXISTS (
                    SELECT FROM answers
                    WHERE query_id = queries.id AND model_id = :model
                      AND revision >= :revision AND clusters_revision >= :clusters_revision
                      AND top = :top AND min_confidence IS NOT DISTINCT FROM :min_confidence
                    OFFSET 0
                )
                ORDER BY id
            """),
            {
                "ids": list(query_ids),
                "model": model_id,
                "revision": graph.revision,
                "clusters_revision": graph.clusters_revision,
                **asking._asdict(),
            },
        )
    )


def answered_queries(
    connection: Connection, graph_id: int, model_id: int
) -> Mapping[Asking, dict[int, Query]]:
    """The queries that this model has answered, by how they were asked."""
    rows = connection.execute(
        text("""
            SELECT top, min_confidence, id, phrase, relation, direction
            FROM queries JOIN answers ON answers.query_id = queries.id
            WHERE graph_id = :graph AND model_id = :model
            ORDER BY id
        """),
        {"graph": graph_id, "model": model_id},
    )
    groups: dict[Asking, dict[int, Query]] = defaultdict(dict)
    for top, min_confidence, query_id, *query in rows:
        groups[Asking(top, min_confidence)][query_id] = Query(*query)
    return groups


def _digest(*parts: str) -> uuid.UUID:
    return uuid.UUID(bytes=hashlib.blake2b("\0".join(parts).encode(), digest_size=16).digest())
