"""Reading facts, sources and counts."""

from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, CursorResult, text

from cekfa.core.facts import Fact, Source
from cekfa.core.status import Counts, GraphSummary

_STREAMED_ROWS = 5000

EXPORTED_COLUMNS = {
    "facts": ("head", "relation", "tail", "mentions", "origin"),
    "predictions": (
        "head",
        "relation",
        "tail",
        "confidence",
        "score",
        "rank",
        "direction",
        "new_link",
        "stale",
    ),
}


def facts_about(connection: Connection, phrase_ids: list[int], limit: int) -> list[Fact]:
    """The facts in which any of these phrases occurs, the most mentioned first."""
    rows = connection.execute(
        text(f"""
            SELECT {", ".join(field.name for field in fields(Fact))} FROM cekfa.facts
            WHERE fact_id = ANY(ARRAY(
                SELECT id FROM facts
                WHERE head_id = ANY(:phrases) OR relation_id = ANY(:phrases) OR tail_id = ANY(:phrases)
                ORDER BY mentions DESC, id LIMIT :limit
            ))
            ORDER BY mentions DESC, fact_id
        """),
        {"phrases": phrase_ids, "limit": limit},
    )
    return [Fact(*row) for row in rows]


def sources_of(connection: Connection, graph_name: str, fact_ids: list[int], limit: int) -> list[Source]:
    """Up to `limit` sources of each fact: those with a sentence first, and then in order of arrival."""
    rows = connection.execute(
        text(f"""
            SELECT found.* FROM unnest(CAST(:facts AS bigint[])) AS wanted (id), LATERAL (
                SELECT {", ".join(field.name for field in fields(Source))} FROM cekfa.sources
                WHERE fact_id = wanted.id AND graph = :graph
                ORDER BY sentence IS NULL, ingest_id, file, line LIMIT :limit
            ) AS found
        """),
        {"graph": graph_name, "facts": fact_ids, "limit": limit},
    )
    return [Source(*row) for row in rows]


def stream_export(
    connection: Connection, graph_name: str, what: str, min_confidence: float | None
) -> CursorResult[Any]:
    """Rows of `EXPORTED_COLUMNS[what]`, in constant memory."""
    confident = "" if min_confidence is None else "AND confidence >= :confidence"
    selection = {
        "facts": "cekfa.facts WHERE graph = :graph ORDER BY fact_id",
        "predictions": f"cekfa.predicted_facts WHERE graph = :graph {confident} ORDER BY query_id, rank",
    }
    connection.execute(text("SET LOCAL cursor_tuple_fraction = 1"))
    return connection.execute(
        text(f"SELECT {', '.join(EXPORTED_COLUMNS[what])} FROM {selection[what]}"),
        {"graph": graph_name, "confidence": min_confidence},
        execution_options={"yield_per": _STREAMED_ROWS},
    )


def count_graph(connection: Connection, graph_id: int) -> Counts:
    row = connection.execute(
        text("""
            SELECT * FROM
                (SELECT count(*) AS facts FROM facts WHERE graph_id = :graph) AS facts,
                (SELECT count(*) AS ingests FROM ingests WHERE graph_id = :graph) AS ingests,
                (
                    SELECT count(*) FILTER (WHERE kind = 'noun') AS nouns,
                           count(*) FILTER (WHERE kind = 'relation') AS relations
                    FROM phrases WHERE graph_id = :graph AND known
                ) AS phrases,
                (
                    SELECT count(*) FILTER (WHERE split = 'valid') AS valid,
                           count(*) FILTER (WHERE split = 'test') AS test
                    FROM held_out WHERE graph_id = :graph
                ) AS held_out,
                (
                    SELECT count(*) FILTER (WHERE verdict = 'accepted') AS accepted,
                           count(*) FILTER (WHERE verdict = 'rejected') AS rejected
                    FROM verdicts WHERE graph_id = :graph
                ) AS verdicts
        """),
        {"graph": graph_id},
    ).one()
    return Counts(**row._asdict())


def count_facts_since(connection: Connection, graph_id: int, revision: int) -> int:
    return connection.execute(
        text("SELECT count(*) FROM facts WHERE graph_id = :graph AND revision > :revision"),
        {"graph": graph_id, "revision": revision},
    ).scalar_one()


def list_graphs(connection: Connection) -> list[GraphSummary]:
    rows = connection.execute(
        text("""
            SELECT name,
                   (SELECT count(*) FROM facts WHERE graph_id = graphs.id),
                   (SELECT count(*) FROM ingests WHERE graph_id = graphs.id),
                   active_model_id, created_at
            FROM graphs ORDER BY name
        """)
    )
    return [GraphSummary(*row) for row in rows]
