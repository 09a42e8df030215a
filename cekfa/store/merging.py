"""Merging staged rows into a graph, with set operations. The caller holds the graph's lock.

Each step has at most one join that the planner could misjudge, and leaves an analyzed temporary table for the
next. A small batch then probes indexes, however large the graph, and a large one joins by hash.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, insert, text

from cekfa.store import verdicts
from cekfa.store.graphs import GraphRow, raise_revision
from cekfa.store.merging_phrases import merge_phrases
from cekfa.store.staging import StagedFile, keep
from cekfa.store.tables.facts import files as files_table
from cekfa.store.upkeep import chunks_of_ids, recount_facts

_SUPPORTED_AGAIN = "SELECT DISTINCT fact_id FROM incoming_facts WHERE is_old OR is_copy ORDER BY fact_id"


@dataclass(frozen=True)
class Merged:
    facts: int  # new to the graph
    rows: int  # new sources and held-out rows
    withheld: int


def merge(connection: Connection, graph: GraphRow, ingest_id: int, files: Sequence[StagedFile]) -> Merged:
    connection.execute(
        text("""
            SET LOCAL work_mem = '128MB'; SET LOCAL jit = off; SET LOCAL random_page_cost = 1.1;
            SET LOCAL default_statistics_target = 10
        """)
    )
    owners = {"graph_id": graph.id, "ingest_id": ingest_id}
    connection.execute(insert(files_table), [asdict(file) | owners for file in files])
    with verdicts.including_withdrawn(connection, graph.id) as withdrawn:
        respelled = merge_phrases(connection, graph.id, ingest_id)
        added = _merge_facts(connection, graph.id, graph.revision + 1)
        # These steps join temporary tables, which have no index to loop over.
        connection.execute(text("SET LOCAL enable_nestloop = off"))
        _find_repeats(connection, graph.id)
        sources = _store_sources(connection)
        held_out = _store_held_out(connection, graph.id, ingest_id)
        connection.execute(text("SET LOCAL enable_nestloop TO DEFAULT"))
        for fact_ids in chunks_of_ids(connection, _SUPPORTED_AGAIN, {}):
            recount_facts(connection, fact_ids)
    if added or held_out or respelled:
        raise_revision(connection, graph.id)
    return Merged(added, sources + held_out, _count_incoming(connection, withdrawn))


def _merge_facts(connection: Connection, graph_id: int, revision: int) -> int:
    """Stores the new facts in the order in which they were read, and each row's fact in `incoming_facts`."""
    keep(
        connection,
        "fact_copies",
        """
            SELECT * FROM (
                SELECT id, min(id) OVER (PARTITION BY head_id, relation_id, tail_id) AS first
                FROM incoming_triples WHERE split = 'train'
            ) AS triples WHERE id <> first
        """,
    )
    keep(
        connection,
        "incoming_facts",
        """
            SELECT incoming.id, coalesce(facts.id, nextval('facts_id_seq')) AS fact_id,
                   facts.id IS NOT NULL AS is_old, false AS is_copy, head_id, relation_id, tail_id
            FROM incoming_triples AS incoming LEFT JOIN facts USING (head_id, relation_id, tail_id)
            WHERE split = 'train' AND NOT EXISTS (SELECT FROM fact_copies WHERE id = incoming.id)
            ORDER BY incoming.id
        """,
    )
    added = connection.execute(
        text("""
            INSERT INTO facts (id, graph_id, revision, head_id, relation_id, tail_id)
            SELECT fact_id, :graph, :revision, head_id, relation_id, tail_id FROM incoming_facts
            WHERE NOT is_old
        """),
        {"graph": graph_id, "revision": revision},
    ).rowcount
    connection.execute(
        text("""
            INSERT INTO incoming_facts (id, fact_id, is_old, is_copy)
            SELECT fact_copies.id, fact_id, is_old, true
            FROM fact_copies JOIN incoming_facts ON incoming_facts.id = first;
            ANALYZE incoming_facts
        """)
    )
    return added


def _find_repeats(connection: Connection, graph_id: int) -> None:
    """Finds the rows that are stored already, and notes that these files delivered them too.

    A source is repeated by the same row at the same line of the same file. A held-out row is repeated by the
    same triple in the same split of any file, the second copy by the second copy, and so on.
    """
    keep(
        connection,
        "incoming_repeats",
        """
            WITH earlier AS MATERIALIZED (
                SELECT new.id, new.file_id, (
                    SELECT old.id FROM sources AS old
                    WHERE old.fact_id = incoming_facts.fact_id AND old.line = new.line
                      AND (old.head, old.relation, old.tail) = (new.head, new.relation, new.tail)
                      AND (old.confidence, old.sentence, old.context, old.document)
                          IS NOT DISTINCT FROM (new.confidence, new.sentence, new.context, new.document)
                      AND (SELECT location FROM files WHERE id = old.file_id)
                          = (SELECT location FROM files WHERE id = new.file_id)
                    LIMIT 1
                ) AS earlier_id
                FROM incoming_rows AS new JOIN incoming_facts USING (id)
                WHERE is_old AND EXISTS (SELECT FROM incoming_facts WHERE is_old)
            )
            SELECT * FROM earlier WHERE earlier_id IS NOT NULL
            UNION ALL
            SELECT max(id), max(file_id), max(earlier_id)
            FROM (
                SELECT *, row_number() OVER (
                    PARTITION BY split, head_id, relation_id, tail_id, id IS NULL ORDER BY id, earlier_id
                ) AS copy
                FROM (
                    SELECT id, file_id, CAST(NULL AS bigint) AS earlier_id,
                           split, head_id, relation_id, tail_id
                    FROM incoming_triples WHERE split <> 'train'
                    UNION ALL
                    SELECT NULL, NULL, id, split, head_id, relation_id, tail_id FROM held_out
                    WHERE graph_id = :graph AND EXISTS (SELECT FROM incoming_triples WHERE split <> 'train')
                ) AS both_sides
            ) AS numbered
            GROUP BY split, head_id, relation_id, tail_id, copy HAVING count(*) = 2
        """,
        graph=graph_id,
    )
    connection.execute(
        text("""
            INSERT INTO repeats (file_id, first_id, last_id)
            SELECT file_id, min(earlier_id), max(earlier_id)
            FROM (
                SELECT *, earlier_id - dense_rank() OVER (PARTITION BY file_id ORDER BY earlier_id) AS run
                FROM incoming_repeats
            ) AS numbered
            GROUP BY file_id, run
        """)
    )


def _store_sources(connection: Connection) -> int:
    connection.execute(text("DELETE FROM incoming_facts WHERE id IN (SELECT id FROM incoming_repeats)"))
    return connection.execute(
        text("""
            INSERT INTO sources (
                id, file_id, fact_id, line, confidence, head, relation, tail, sentence, context, document
            )
            SELECT id, file_id, fact_id, line, confidence, head, relation, tail, sentence, context, document
            FROM incoming_rows JOIN incoming_facts USING (id)
        """)
    ).rowcount


def _store_held_out(connection: Connection, graph_id: int, ingest_id: int) -> int:
    return connection.execute(
        text("""
            INSERT INTO held_out (
                id, graph_id, ingest_id, split, head_id, relation_id, tail_id, head, relation, tail
            )
            SELECT id, :graph, :ingest, new.split, head_id, relation_id, tail_id, head, relation, tail
            FROM incoming_triples AS new JOIN incoming_rows USING (id)
            WHERE new.split <> 'train' AND NOT EXISTS (SELECT FROM incoming_repeats WHERE id = new.id)
            ORDER BY id
        """),
        {"graph": graph_id, "ingest": ingest_id},
    ).rowcount


def _count_incoming(connection: Connection, fact_ids: list[int]) -> int:
    if not fact_ids:
        return 0
    return connection.execute(
        text(
            "SELECT count(DISTINCT fact_id) FROM incoming_facts WHERE fact_id = ANY(CAST(:facts AS bigint[]))"
        ),
        {"facts": fact_ids},
    ).scalar_one()
