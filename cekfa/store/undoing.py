"""Taking an ingest, or a whole graph, out again. The caller holds the graph's lock."""

from sqlalchemy import Connection, text

from cekfa.core.errors import NotFoundError
from cekfa.core.facts import Undone
from cekfa.core.phrases import tidy
from cekfa.store import clusters, embeddings, predictions, upkeep, vector_search, verdicts
from cekfa.store.graphs import raise_revision
from cekfa.store.ingests import refresh_gold

_OF_FILES = "file_id = ANY(CAST(:files AS bigint[]))"


def undo_ingest(connection: Connection, graph_id: int, ingest_id: int) -> Undone:
    """Removes an ingest's rows, then the facts and phrases that nothing else supports."""
    connection.execute(text("SET LOCAL jit = off; SET LOCAL random_page_cost = 1.1"))
    ingest = {"graph": graph_id, "ingest": ingest_id}
    file_ids = list(connection.scalars(text("SELECT id FROM files WHERE ingest_id = :ingest"), ingest))
    had_clusters = connection.scalar(
        text("DELETE FROM ingests WHERE id = :ingest AND graph_id = :graph RETURNING clusters IS NOT NULL"),
        ingest,
    )
    if had_clusters is None:
        raise NotFoundError(f"This graph has no ingest {ingest_id}. See `cekfa ingests list`.")
    _pass_on_repeated_rows(connection, graph_id, ingest_id, file_ids)
    with verdicts.including_withdrawn(connection, graph_id):
        sources, facts, phrases = _remove_sources(connection, graph_id, file_ids)
        held_out = connection.scalars(
            text("""
                DELETE FROM held_out WHERE graph_id = :graph AND ingest_id = :ingest
                RETURNING ARRAY[head_id, relation_id, tail_id]
            """),
            ingest,
        ).all()
        phrases += upkeep.settle_phrases(connection, graph_id, upkeep.phrases_of(held_out))
        respelled = _respell(connection, graph_id, ingest_id)
    if facts or held_out or respelled:
        raise_revision(connection, graph_id)
    upkeep.forget_what_is_gone(connection, graph_id)
    if had_clusters:
        refresh_gold(connection, graph_id)
    upkeep.refresh_statistics(connection, graph_id, facts)
    return Undone(ingest_id, facts, sources, phrases)


def delete_graph(connection: Connection, graph_id: int) -> None:
    clusters.forget_graph(connection, graph_id)
    predictions.forget_graph(connection, graph_id)
    embeddings.forget_graph(connection, graph_id)
    vector_search.drop_indexes(connection, graph_id)
    graph = {"graph": graph_id}
    connection.execute(
        text("DELETE FROM sources WHERE file_id = ANY(ARRAY(SELECT id FROM files WHERE graph_id = :graph))"),
        graph,
    )
    for table in ("facts", "held_out", "gold_clusters", "phrases"):
        connection.execute(text(f"DELETE FROM {table} WHERE graph_id = :graph"), graph)
    connection.execute(text("DELETE FROM graphs WHERE id = :graph"), graph)


def _pass_on_repeated_rows(
    connection: Connection, graph_id: int, ingest_id: int, file_ids: list[int]
) -> None:
    """Gives each row that a later ingest delivered again to the first such ingest."""
    for table, owner, heir, owned in (
        ("sources", "file_id", "files.id", _OF_FILES),
        ("held_out", "ingest_id", "files.ingest_id", "graph_id = :graph AND ingest_id = :ingest"),
    ):
        values = {"graph": graph_id, "ingest": ingest_id, "files": file_ids}
        low, high = connection.execute(
            text(f"SELECT min(id), max(id) FROM {table} WHERE {owned}"), values
        ).one()
        if low is None:
            continue
        connection.execute(
            text(f"""
                UPDATE {table} SET {owner} = repeated.heir
                FROM (
                    SELECT row_id, min({heir}) AS heir
                    FROM repeats JOIN files ON files.id = repeats.file_id,
                         generate_series(greatest(first_id, :low), least(last_id, :high)) AS row_id
                    GROUP BY row_id
                ) AS repeated
                WHERE id = row_id AND {owned}
            """),
            values | {"low": low, "high": high},
        )


def _remove_sources(connection: Connection, graph_id: int, file_ids: list[int]) -> tuple[int, int, int]:
    """Returns how many sources, facts and phrases went."""
    accepted = verdicts.facts_with_verdict(connection, graph_id, "accepted")
    sources = facts = phrases = 0
    asserted = f"SELECT DISTINCT fact_id FROM sources WHERE {_OF_FILES} ORDER BY fact_id"
    for fact_ids in upkeep.chunks_of_ids(connection, asserted, {"files": file_ids}):
        chunk = {"facts": fact_ids, "files": file_ids}
        sources += connection.execute(
            text(f"DELETE FROM sources WHERE fact_id = ANY(CAST(:facts AS bigint[])) AND {_OF_FILES}"), chunk
        ).rowcount
        supported = connection.scalars(
            text("SELECT DISTINCT fact_id FROM sources WHERE fact_id = ANY(CAST(:facts AS bigint[]))"), chunk
        )
        staying = set(fact_ids).intersection(accepted).union(supported)
        upkeep.recount_facts(connection, list(staying))
        removed = connection.scalars(
            text("""
                DELETE FROM facts WHERE id = ANY(CAST(:facts AS bigint[]))
                RETURNING ARRAY[head_id, relation_id, tail_id]
            """),
            {"facts": [fact_id for fact_id in fact_ids if fact_id not in staying]},
        ).all()
        facts += len(removed)
        phrases += upkeep.settle_phrases(connection, graph_id, upkeep.phrases_of(removed))
    return sources, facts, phrases


def _respell(connection: Connection, graph_id: int, ingest_id: int) -> bool:
    """Gives the phrases that this ingest spelled their first remaining spelling. True if any changed."""
    spelled = "SELECT id FROM phrases WHERE graph_id = :graph AND ingest_id = :ingest"
    changed = False
    for phrase_ids in upkeep.chunks_of_ids(connection, spelled, {"graph": graph_id, "ingest": ingest_id}):
        first = connection.execute(text(_FIRST_SPELLINGS), {"graph": graph_id, "phrases": phrase_ids}).all()
        respelled = connection.scalars(
            text("""
                WITH updated AS (
                    UPDATE phrases SET ingest_id = first.ingest_id, text = first.text
                    FROM unnest(CAST(:ids AS bigint[]), CAST(:ingests AS bigint[]), CAST(:texts AS text[]))
                        AS first (id, ingest_id, text)
                    WHERE phrases.id = first.id
                    RETURNING phrases.id, phrases.text
                )
                SELECT id FROM updated WHERE text <> (SELECT text FROM phrases WHERE id = updated.id)
            """),
            {
                "ids": [row.phrase_id for row in first],
                "ingests": [row.ingest_id for row in first],
                "texts": [tidy(row.spelling) for row in first],
            },
        ).all()
        if respelled:
            embeddings.forget_embeddings(connection, respelled)
            changed = True
    return changed


_SPELLINGS = """
    SELECT {side}_id, false, (SELECT ingest_id FROM files WHERE id = file_id), sources.id, {place}, {side}
    FROM facts JOIN sources ON fact_id = facts.id WHERE {side}_id = ANY(CAST(:phrases AS bigint[]))
    UNION ALL
    SELECT {side}_id, true, ingest_id, id, {place}, {side}
    FROM held_out WHERE graph_id = :graph AND {side}_id = ANY(CAST(:phrases AS bigint[]))
"""
_FIRST_SPELLINGS = f"""
    SELECT DISTINCT ON (phrase_id) phrase_id, ingest_id, spelling
    FROM (
        {_SPELLINGS.format(side="head", place=0)}
        UNION ALL {_SPELLINGS.format(side="relation", place=1)}
        UNION ALL {_SPELLINGS.format(side="tail", place=2)}
    ) AS spellings (phrase_id, is_held_out, ingest_id, row_id, place, spelling)
    ORDER BY phrase_id, is_held_out, ingest_id, row_id, place
"""
