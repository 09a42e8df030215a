"""Writing predictions with their evidence, and dropping what a change to the graph has left behind.

Those who store answers do not take the graph's lock, so an ingest never holds them up. They share a lock of
their own, which is taken exclusively, after the graph's, to switch models or to clean up.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection, text

from cekfa.core.answers import Prediction
from cekfa.store.bulk import copy_rows
from cekfa.store.graphs import GraphRow
from cekfa.store.queries import Asking, Term

_ANSWERERS = 0x63656B61  # the first half of the advisory lock's key; the graph's id is the second

_PREDICTION_COLUMNS = {
    **dict.fromkeys(("id", "query_id", "model_id", "revision", "clusters_revision"), "int8"),
    **{"direction": "text", "rank": "int4", "score": "float8", "confidence": "float8", "new_link": "bool"},
    **{
        column: kind
        for part in ("head", "relation", "tail")
        for column, kind in ((f"{part}_id", "int8"), (f"{part}_key", "text"), (part, "text"))
    },
}
_EVIDENCE_COLUMNS = {"prediction_id": "int8", "fact_id": "int8", "similarity": "float8"}
_OF_GRAPH = "model_id IN (SELECT id FROM models WHERE graph_id = :graph)"
_OF_QUERIES = "query_id = ANY (CAST(:queries AS bigint[]))"


class PredictionRow(NamedTuple):
    query_id: int
    direction: str
    head: Term
    relation: Term
    tail: Term
    prediction: Prediction


def join_answerers(connection: Connection, graph_id: int) -> None:
    """Until the commit, the active model stays put and no query or prediction is cleaned up."""
    connection.execute(
        text(f"SELECT pg_advisory_xact_lock_shared({_ANSWERERS}, :graph)"), {"graph": graph_id}
    )


def exclude_answerers(connection: Connection, graph_id: int) -> None:
    connection.execute(text(f"SELECT pg_advisory_xact_lock({_ANSWERERS}, :graph)"), {"graph": graph_id})


def replace_answers(
    connection: Connection,
    graph: GraphRow,
    model_id: int,
    query_ids: Sequence[int],
    asking: Asking,
    rows: Sequence[PredictionRow],
) -> None:
    """For queries that the caller has locked. `graph` is as the model read it, and may have moved on."""
    stamp = (model_id, graph.revision, graph.clusters_revision)
    values = {
        **dict(zip(("model", "revision", "clusters_revision"), stamp, strict=True)),
        **asking._asdict(),
        "graph": graph.id,
        "queries": list(query_ids),
        "count": len(rows),
    }
    revision, ids = connection.execute(
        text(f"""
            WITH {_deletion(f"{_OF_QUERIES} AND model_id + 0 = :model")},
            answered AS (
                INSERT INTO answers (query_id, model_id, revision, clusters_revision, top, min_confidence)
                SELECT unnest(CAST(:queries AS bigint[])),
                       :model, :revision, :clusters_revision, :top, :min_confidence
                ON CONFLICT (query_id, model_id) DO UPDATE
                SET (revision, clusters_revision, top, min_confidence)
                    = (:revision, :clusters_revision, :top, :min_confidence)
            )
            SELECT revision,
                   ARRAY(SELECT nextval('prediction_ids') FROM generate_series(1, CAST(:count AS integer)))
            FROM graphs WHERE id = :graph
        """),
        values,
    ).one()
    copy_rows(
        connection,
        "predictions",
        _PREDICTION_COLUMNS,
        (
            (id, query, *stamp, direction, p.rank, p.score, p.confidence, p.new_link, *head, *relation, *tail)
            for id, (query, direction, head, relation, tail, p) in zip(ids, rows, strict=True)
        ),
    )
    copy_rows(
        connection,
        "evidence",
        _EVIDENCE_COLUMNS,
        chain.from_iterable(
            [(id, fact.fact_id, fact.similarity) for fact in row.prediction.evidence]
            for id, row in zip(ids, rows, strict=True)
        ),
    )
    if revision != graph.revision:  # an undo may have cleaned up before these rows were there
        _forget_gone_phrases(connection, "id = ANY (CAST(:queries AS bigint[]))", _OF_QUERIES, values)


def refresh_statistics(connection: Connection, new_predictions: int) -> None:
    """After a large change, so that the next read of the views does not wait for autovacuum to plan well."""
    counted = connection.scalar(text("SELECT reltuples FROM pg_class WHERE oid = 'predictions'::regclass"))
    if new_predictions > max(counted / 10, 1000):
        connection.execute(text("ANALYZE (SKIP_LOCKED) graphs, queries, answers, predictions, evidence"))


def count_predictions(connection: Connection, graph_id: int) -> tuple[int, int]:
    """How many the active model has stored, and how many of those are stale."""
    stored, stale = connection.execute(
        text(
            "SELECT count(*), count(*) FILTER (WHERE stale) FROM active_predictions WHERE graph_id = :graph"
        ),
        {"graph": graph_id},
    ).one()
    return stored, stale


def fact_contexts(connection: Connection, fact_ids: Sequence[int]) -> dict[int, str]:
    """The first attribution or condition that each fact's sources give, if they give any."""
    rows = connection.execute(
        text("""
            SELECT DISTINCT ON (fact_id) fact_id, context FROM sources
            WHERE fact_id = ANY (CAST(:facts AS bigint[])) AND context IS NOT NULL ORDER BY fact_id, id
        """),
        {"facts": list(fact_ids)},
    )
    return {row.fact_id: row.context for row in rows}


def forget_model(connection: Connection, model_id: int) -> None:
    """Drops its answers. The queries stay."""
    _delete_predictions(connection, "model_id = :model", {"model": model_id})
    connection.execute(text("DELETE FROM answers WHERE model_id = :model"), {"model": model_id})


def forget_phrases(connection: Connection, graph_id: int) -> None:
    """Drops the queries, predictions and evidence whose phrase or fact is gone."""
    exclude_answerers(connection, graph_id)
    values = {"graph": graph_id}
    _forget_gone_phrases(connection, "graph_id = :graph", _OF_GRAPH, values)
    connection.execute(
        text(f"""
            DELETE FROM evidence WHERE NOT EXISTS (SELECT FROM facts WHERE id = fact_id)
            AND prediction_id IN (SELECT id FROM predictions WHERE {_OF_GRAPH})
        """),
        values,
    )


def forget_graph(connection: Connection, graph_id: int) -> None:
    """Drops what no foreign key would take with the graph's row."""
    exclude_answerers(connection, graph_id)
    _delete_predictions(connection, _OF_GRAPH, {"graph": graph_id})


def _forget_gone_phrases(
    connection: Connection, queries: str, predictions: str, values: Mapping[str, object]
) -> None:
    """Among the queries and predictions that these conditions choose."""
    gone = "{0} IS NOT NULL AND NOT EXISTS (SELECT FROM phrases WHERE phrases.id = {0} AND known)"
    for column in ("head_id", "relation_id", "tail_id"):
        _delete_predictions(connection, f"{predictions} AND {gone.format(column)}", values)
    for column in ("phrase_id", "relation_id"):
        lost = f"SELECT id FROM queries WHERE {queries} AND {gone.format(column)}"
        _delete_predictions(connection, f"query_id IN ({lost})", values)
        connection.execute(text(f"DELETE FROM queries WHERE id IN ({lost})"), values)


def _delete_predictions(connection: Connection, condition: str, values: Mapping[str, object]) -> None:
    connection.execute(text(f"WITH {_deletion(condition)} SELECT"), values)


def _deletion(condition: str) -> str:
    """The parts of a WITH that delete these predictions and their evidence."""
    return f"""
        deleted AS (DELETE FROM predictions WHERE {condition} RETURNING id),
        unsupported AS (DELETE FROM evidence WHERE prediction_id = ANY (ARRAY(SELECT id FROM deleted)))
    """
