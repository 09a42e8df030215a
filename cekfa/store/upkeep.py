"""Keeping facts and phrases in step with what supports them. Callers hold the graph's lock.

These take lists of ids and avoid joins, so their plans hold when the planner's statistics are far behind.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from sqlalchemy import Connection, text

from cekfa.store import clusters, embeddings, predictions, rejections

_CHUNK = 50_000
_FEW_ROWS = 1000


def chunks_of_ids(
    connection: Connection, query: str, parameters: Mapping[str, object]
) -> Iterator[list[int]]:
    """A query's ids, a bounded number at a time. It does not see what the caller changes meanwhile."""
    result = connection.execute(text(query), parameters, execution_options={"yield_per": _CHUNK})
    for chunk in result.scalars().partitions(_CHUNK):
        yield list(chunk)


def recount_facts(connection: Connection, fact_ids: list[int]) -> None:
    """Sets `mentions` and `extracted` from the facts' sources."""
    connection.execute(
        text("""
            UPDATE facts SET mentions = counted.mentions, extracted = counted.extracted
            FROM (
                SELECT id, greatest(count(DISTINCT sentence), 1) AS mentions, bool_or(extracted) AS extracted
                FROM (
                    SELECT unnest(CAST(:facts AS bigint[])), NULL, false
                    UNION ALL
                    SELECT fact_id, sentence, true FROM sources WHERE fact_id = ANY(CAST(:facts AS bigint[]))
                ) AS support (id, sentence, extracted)
                GROUP BY id
            ) AS counted
            WHERE facts.id = counted.id
              AND (facts.mentions, facts.extracted) <> (counted.mentions, counted.extracted)
        """),
        {"facts": fact_ids},
    )


def settle_phrases(connection: Connection, graph_id: int, phrase_ids: Collection[int]) -> int:
    """Sets `known` on these phrases, and deletes those that nothing mentions. Returns how many it deleted."""
    if not phrase_ids:
        return 0
    unknown = connection.scalars(
        text("""
            SELECT unnest(CAST(:phrases AS bigint[]))
            EXCEPT SELECT head_id FROM facts WHERE head_id = ANY(CAST(:phrases AS bigint[]))
            EXCEPT SELECT relation_id FROM facts WHERE relation_id = ANY(CAST(:phrases AS bigint[]))
            EXCEPT SELECT tail_id FROM facts WHERE tail_id = ANY(CAST(:phrases AS bigint[]))
        """),
        {"phrases": list(phrase_ids)},
    ).all()
    rejections.pass_to_aliases(connection, graph_id, unknown)
    unused = connection.scalars(
        text("""
            SELECT unnest(CAST(:phrases AS bigint[]))
            EXCEPT SELECT unnest(ARRAY[head_id, relation_id, tail_id]) FROM held_out WHERE graph_id = :graph
            EXCEPT SELECT unnest(ARRAY[head_id, relation_id, tail_id]) FROM withdrawn_facts
        """),
        {"graph": graph_id, "phrases": unknown},
    ).all()
    gone = {"graph": graph_id, "ids": unused}
    connection.execute(text("DELETE FROM phrases WHERE id = ANY(CAST(:ids AS bigint[]))"), gone)
    connection.execute(
        text("DELETE FROM gold_clusters WHERE graph_id = :graph AND phrase_id = ANY(CAST(:ids AS bigint[]))"),
        gone,
    )
    for known, ids in ((True, set(phrase_ids) - set(unknown)), (False, set(unknown) - set(unused))):
        connection.execute(
            text(
                "UPDATE phrases SET known = :known WHERE id = ANY(CAST(:ids AS bigint[])) AND known <> :known"
            ),
            {"known": known, "ids": list(ids)},
        )
    return len(unused)


def phrases_of(triples: Sequence[Sequence[int]]) -> set[int]:
    return {phrase for triple in triples for phrase in triple}


def forget_what_is_gone(connection: Connection, graph_id: int) -> None:
    """Drops the clusters, embeddings and predictions that rested on removed facts or phrases."""
    clusters.forget_phrases(connection, graph_id)
    predictions.forget_phrases(connection, graph_id)
    embeddings.forget_phrases(connection, graph_id)


def refresh_statistics(connection: Connection, graph_id: int, changed_rows: int) -> None:
    """Analyzes the bulk tables after a large change, so that the next query does not wait for autovacuum.

    A change that is large only for its graph counts too: a graph that the statistics miss seems to be empty.
    """
    in_database, in_graph = connection.execute(
        text("""
            SELECT reltuples, (SELECT coalesce(sum(added), 0) FROM ingests WHERE graph_id = :graph)
            FROM pg_class WHERE oid = 'facts'::regclass
        """),
        {"graph": graph_id},
    ).one()
    if changed_rows > min(in_database / 10, max(in_graph / 10, _FEW_ROWS)):
        connection.execute(text("SET LOCAL default_statistics_target TO DEFAULT"))
        connection.execute(text("ANALYZE (SKIP_LOCKED) graphs, files, phrases, facts, sources, held_out"))
