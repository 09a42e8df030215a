"""The first step of a merge: from staged spellings to the graph's phrases."""

from sqlalchemy import Connection, text

from cekfa.store import embeddings
from cekfa.store.staging import keep


def merge_phrases(connection: Connection, graph_id: int, ingest_id: int) -> bool:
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
    keep(
        connection,
        "phrase_copies",
        """
            SELECT * FROM (
                SELECT number,
                       first_value(number) OVER (PARTITION BY key, kind ORDER BY known DESC, number) AS first
                FROM incoming_phrases
            ) AS spellings WHERE number <> first
        """,
    )
    # The graph comes from a column, and `+ 0` hides its index: the planner thinks a new graph is empty.
    keep(
        connection,
        "incoming_keys",
        """
            SELECT coalesce(phrases.id, nextval('phrases_id_seq')) AS id, phrases.known AS was_known,
                   incoming.*
            FROM incoming_phrases AS incoming
            LEFT JOIN phrases ON phrases.key = incoming.key COLLATE "default" AND phrases.kind = incoming.kind
                AND phrases.graph_id + 0 = incoming.graph_id
            WHERE NOT EXISTS (SELECT FROM phrase_copies WHERE number = incoming.number)
            ORDER BY number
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
        embeddings.forget_embeddings(connection, now_known)
    connection.execute(
        text("""
            INSERT INTO phrases (id, graph_id, ingest_id, known, kept_apart, kind, key, text)
            SELECT id, graph_id, :ingest, known, kept_apart, kind, key, text FROM incoming_keys
            WHERE was_known IS NULL
        """),
        {"ingest": ingest_id},
    )
    # Spellings are numbered from 1 without gaps, so an array finds their ids several times faster than joins.
    keep(
        connection,
        "incoming_triples",
        """
            WITH ids AS MATERIALIZED (
                SELECT ARRAY(
                    SELECT id FROM (
                        SELECT number, id FROM incoming_keys
                        UNION ALL
                        SELECT copies.number, id
                        FROM phrase_copies AS copies JOIN incoming_keys ON incoming_keys.number = first
                    ) AS spellings ORDER BY number
                )
            )
            SELECT id, (TABLE ids)[head_number] AS head_id, (TABLE ids)[relation_number] AS relation_id,
                   (TABLE ids)[tail_number] AS tail_id, file_id, split
            FROM incoming_rows
        """,
    )
    return bool(now_known)
