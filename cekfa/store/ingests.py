"""The record of a graph's ingests, with the clusters that benchmarks brought."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, insert, select, text, update

from cekfa.core.facts import Ingest, IngestSummary
from cekfa.store.clusters import replace_supplied
from cekfa.store.phrases import find_phrases
from cekfa.store.tables.facts import ingests


@dataclass(frozen=True)
class BenchmarkClusters:
    """Groups of noun phrase spellings."""

    supplied: list[list[str]]
    gold: list[list[str]]


def start_ingest(connection: Connection, graph_id: int) -> int:
    return connection.execute(insert(ingests).values(graph_id=graph_id).returning(ingests.c.id)).scalar_one()


def finish_ingest(connection: Connection, ingest_id: int, summary: IngestSummary) -> None:
    counts = {"added": summary.added, "duplicates": summary.duplicates, "rejected": summary.rejected}
    connection.execute(update(ingests).where(ingests.c.id == ingest_id).values(counts))


def list_ingests(connection: Connection, graph_id: int) -> list[Ingest]:
    rows = connection.execute(
        text("""
            SELECT id AS ingest_id, ingested_at, added + duplicates + rejected AS rows,
                   added, duplicates, rejected,
                   ARRAY(SELECT name FROM files WHERE ingest_id = ingests.id ORDER BY files.id) AS files
            FROM ingests WHERE graph_id = :graph ORDER BY id
        """),
        {"graph": graph_id},
    )
    return [replace(Ingest(*row), files=tuple(row.files)) for row in rows]


def latest_clusters(connection: Connection, graph_id: int) -> tuple[int, BenchmarkClusters] | None:
    """The clusters in force, which are the last that an ingest brought, with that ingest's id."""
    row = connection.execute(
        select(ingests.c.id, ingests.c.clusters)
        .where(ingests.c.graph_id == graph_id, ingests.c.clusters.is_not(None))
        .order_by(ingests.c.id.desc())
        .limit(1)
    ).first()
    return (row.id, BenchmarkClusters(**row.clusters)) if row else None


def store_clusters(connection: Connection, graph_id: int, ingest_id: int, groups: BenchmarkClusters) -> None:
    connection.execute(update(ingests).where(ingests.c.id == ingest_id).values(clusters=vars(groups)))
    replace_supplied(connection, graph_id, "noun", _resolve(connection, graph_id, groups.supplied), ingest_id)
    refresh_gold(connection, graph_id)


def refresh_gold(connection: Connection, graph_id: int) -> None:
    """Labels the graph's phrases with the gold clusters of the last benchmark."""
    connection.execute(text("DELETE FROM gold_clusters WHERE graph_id = :graph"), {"graph": graph_id})
    latest = latest_clusters(connection, graph_id)
    if latest is None:
        return
    ingest_id, groups = latest
    gold = _resolve(connection, graph_id, groups.gold)
    connection.execute(
        text("""
            INSERT INTO gold_clusters (graph_id, ingest_id, phrase_id, label)
            SELECT :graph, :ingest, * FROM unnest(CAST(:phrases AS bigint[]), CAST(:labels AS integer[]))
        """),
        {
            "graph": graph_id,
            "ingest": ingest_id,
            "phrases": [phrase for group in gold for phrase in group],
            "labels": [label for label, group in enumerate(gold) for _ in group],
        },
    )


def _resolve(connection: Connection, graph_id: int, groups: Sequence[Sequence[str]]) -> list[list[int]]:
    """Groups of phrase ids. A spelling that occurs in no row is left out."""
    phrases = find_phrases(connection, graph_id, "noun", (name for group in groups for name in group))
    found = (dict.fromkeys(phrases[name].id for name in group if name in phrases) for group in groups)
    return [list(group) for group in found if group]
