"""Merging staged rows into a graph, with set operations. The caller holds the graph's lock.

Each step has at most one join that the planner could misjudge, and leaves an analyzed temporary table for the
next. A small batch then probes indexes, however large the graph, and a large one joins by hash.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, insert, text

from cekfa.store import predictions, verdicts
from cekfa.store.graphs import GraphRow, raise_revision
from cekfa.store.staging import StagedFile
from cekfa.store.tables.facts import files as files_table
from cekfa.store.upkeep import chunks_of_ids, recount_facts


@dataclass(frozen=True)
class Merged:
    facts: int  # new to the graph
    rows: int  # new sources and held-out rows
    withheld: int


def merge(connection: Connection, graph: GraphRow, ingest_id: int, files: Sequence[StagedFile]) -> Merged:
    connection.execute(
        text("""
            SET LOCAL work_mem = '64MB'; SET LOCAL jit = off; SET LOCAL random_page_cost = 1.1;
            SET LOCAL default_statistics_target = 10
        """)
    )
    owners = {"graph_id": graph.id, "ingest_id": ingest_id}
    connection.execute(insert(files_table), [asdict(file) | owners for file in files])
    with verdicts.including_withdrawn(connection, graph.id) as withdrawn:
        respelled = _merge_phrases(connection, graph.id, ingest_id)
        added = _merge_facts(connection, graph.id, graph.revision + 1)
        _find_repeats(connection, graph.id)
        sources = _store_sources(connection)
        held_out = _store_held_out(connection, graph.id, ingest_id)
    if added or held_out or respelled:
        raise_revision(connection, graph.id)
    return Merged(added, sources + held_out, _count_incoming(connection, withdrawn))


def _keep(connection: Connection, table: str, query: str, **parameters: int) -> None:
    connection.execute(text(f"CREATE TEMP TABLE {table} ON COMMIT DROP AS {query}"), parameters)
    connection.execute(text(f"ANALYZE {table}"))


def _merge_phrases(connection: Connection, graph_id: int, ingest_id: int) -> bool:
    """Stores the new phrases, and puts the rows' phrase ids in `incoming_triples`.

    A fact's spelling comes before a held-out one, even if it arrives later, so that held-out rows cannot
    change what a model reads. Returns whether that respelled any stored phrase.
    """
    connection.execute(
        text(f"""
            ALTER TABLE incoming_phrases ADD graph_id integer DEFAULT {graph_id:d};
            ANALYZE incoming_phrases, incoming_rows (id, split)
        """)
    )
    # The graph comes from a column, and `+ 0` hides its index: the planner thinks a new graph is empty.
    _keep(
        connection,
        "incoming_keys",
        """
            SELECT coalesce(phrases.id, nextval('phrases_id_seq')) AS id, phrases.known AS was_known,
                   incoming.*
            FROM (
                SELECT key, kind, graph_id, bool_or(known) AS known, bool_or(kept_apart) AS kept_apart,
                       array_agg(number ORDER BY known DESC, number) AS numbers,
                       (array_agg(text ORDER BY known DESC, number))[1] AS text
                FROM incoming_phrases GROUP BY key, kind, graph_id
            ) AS incoming
            LEFT JOIN phrases ON phrases.key = incoming.key COLLATE "default" AND phrases.kind = incoming.kind
                AND phrases.graph_id + 0 = incoming.graph_id
            ORDER BY numbers[1]
        """,
    )
    now_known = connection.scalars(
        text("""
            UPDATE phrases SET known = true, text = incoming.text, ingest_id = :ingest
            FROM incoming_keys AS incoming WHERE phrases.id = incoming.id AND incoming.known AND NOT was_known
            RETURNING phrases.id
        """),
        {"ingest": ingest_id},
    ).all()
    if now_known:
        predictions.forget_embeddings(connection, now_known)
    connection.execute(
        text("""
            INSERT INTO phrases (id, graph_id, ingest_id, known, kept_apart, kind, key, text)
            SELECT id, graph_id, :ingest, known, kept_apart, kind, key, text FROM incoming_keys
            WHERE was_known IS NULL
        """),
        {"ingest": ingest_id},
    )
    # Spellings are numbered from 1 without gaps, so an array finds their ids several times faster than joins.
    _keep(
        connection,
        "incoming_triples",
        """
            WITH ids AS MATERIALIZED (
                SELECT ARRAY(
                    SELECT id FROM (SELECT id, unnest(numbers) AS number FROM incoming_keys) AS spellings
                    ORDER BY number
                )
            )
            SELECT id, (TABLE ids)[head_number] AS head_id, (TABLE ids)[relation_number] AS relation_id,
                   (TABLE ids)[tail_number] AS tail_id, file_id, split
            FROM incoming_rows
        """,
    )
    return bool(now_known)


def _merge_facts(connection: Connection, graph_id: int, revision: int) -> int:
    """Stores the new facts in the order in which they were read, and each row's fact in `incoming_facts`."""
    _keep(
        connection,
        "incoming_groups",
        """
            SELECT coalesce(facts.id, nextval('facts_id_seq')) AS fact_id, facts.id IS NOT NULL AS is_old,
                   head_id, relation_id, tail_id, row_ids
            FROM (
                SELECT head_id, relation_id, tail_id, min(id) AS first_id, array_agg(id) AS row_ids
                FROM incoming_triples WHERE split = 'train' GROUP BY head_id, relation_id, tail_id
            ) AS incoming
            LEFT JOIN facts USING (head_id, relation_id, tail_id)
            ORDER BY first_id
        """,
    )
    _keep(connection, "incoming_facts", "SELECT unnest(row_ids) AS id, fact_id, is_old FROM incoming_groups")
    return connection.execute(
        text("""
            INSERT INTO facts (id, graph_id, revision, head_id, relation_id, tail_id)
            SELECT fact_id, :graph, :revision, head_id, relation_id, tail_id
            FROM incoming_groups WHERE NOT is_old
        """),
        {"graph": graph_id, "revision": revision},
    ).rowcount


def _find_repeats(connection: Connection, graph_id: int) -> None:
    """Finds the rows that are stored already, and notes that these files delivered them too.

    A source is repeated by the same row at the same line of the same file. A held-out row is repeated by the
    same triple in the same split of any file, the second copy by the second copy, and so on.
    """
    _keep(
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
                WHERE is_old AND EXISTS (SELECT FROM incoming_groups WHERE is_old)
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
    stored = connection.execute(
        text("""
            INSERT INTO sources (
                id, file_id, fact_id, line, confidence, head, relation, tail, sentence, context, document
            )
            SELECT id, file_id, fact_id, line, confidence, head, relation, tail, sentence, context, document
            FROM incoming_rows JOIN incoming_facts USING (id)
        """)
    ).rowcount
    supported_again = """
        SELECT fact_id FROM incoming_facts
        GROUP BY fact_id HAVING bool_or(is_old) OR count(*) > 1 ORDER BY fact_id
    """
    for fact_ids in chunks_of_ids(connection, supported_again, {}):
        recount_facts(connection, fact_ids)
    return stored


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
        text("SELECT count(*) FROM incoming_groups WHERE fact_id = ANY(CAST(:facts AS bigint[]))"),
        {"facts": fact_ids},
    ).scalar_one()
