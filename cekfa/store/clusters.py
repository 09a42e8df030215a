"""The sources of clusters, and the memberships that they come to. Writers hold the graph's lock."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, text

from cekfa.core.clusters import ClusterCounts, ClusterState, Link
from cekfa.core.phrases import Kind
from cekfa.store.memberships import refresh_memberships

_TABLES = ("memberships", "found_links", "supplied_clusters", "cluster_rules", "cluster_runs")


def replace_supplied(
    connection: Connection,
    graph_id: int,
    kind: Kind,
    groups: Iterable[Sequence[int]],
    ingest_id: int | None,
) -> None:
    """Stores groups of phrase ids in place of those from the same ingest, or imported (None) before."""
    rows = [
        (label, place, phrase) for label, group in enumerate(groups) for place, phrase in enumerate(group)
    ]
    source = {"graph": graph_id, "kind": kind, "ingest": ingest_id}
    connection.execute(
        text("""
            DELETE FROM supplied_clusters
            WHERE graph_id = :graph AND kind = :kind
              AND ingest_id IS NOT DISTINCT FROM CAST(:ingest AS bigint)
        """),
        source,
    )
    connection.execute(
        text("""
            INSERT INTO supplied_clusters (graph_id, ingest_id, kind, label, place, phrase_id)
            SELECT :graph, CAST(:ingest AS bigint), :kind, *
            FROM unnest(CAST(:labels AS integer[]), CAST(:places AS integer[]), CAST(:phrases AS bigint[]))
        """),
        source | _columns(rows, "labels", "places", "phrases"),
    )
    refresh_memberships(connection, graph_id)


def read_imported(connection: Connection, graph_id: int, kind: Kind) -> list[list[int]]:
    return list(
        connection.scalars(
            text("""
                SELECT array_agg(phrase_id ORDER BY place) FROM supplied_clusters
                WHERE graph_id = :graph AND kind = :kind AND ingest_id IS NULL
                GROUP BY label ORDER BY label
            """),
            {"graph": graph_id, "kind": kind},
        )
    )


def replace_found(
    connection: Connection, graph_id: int, links: Sequence[Link], *, revision: int, set_aside: bool
) -> None:
    """Stores what `canonicalize` found at this revision, and may set a benchmark folder's clusters aside."""
    graph = {"graph": graph_id}
    connection.execute(text("DELETE FROM found_links WHERE graph_id = :graph"), graph)
    # An undo may have removed phrases while the clusters were being found.
    connection.execute(
        text("""
            INSERT INTO found_links (graph_id, phrase_id, other_id, strength, reason)
            SELECT :graph, link.*
            FROM unnest(
                CAST(:phrases AS bigint[]), CAST(:others AS bigint[]),
                CAST(:strengths AS real[]), CAST(:reasons AS text[])
            ) AS link (phrase_id, other_id, strength, reason)
            WHERE EXISTS (SELECT FROM phrases WHERE id = link.phrase_id AND known)
              AND EXISTS (SELECT FROM phrases WHERE id = link.other_id AND known)
        """),
        graph | _columns(links, "phrases", "others", "strengths", "reasons"),
    )
    connection.execute(
        text("""
            INSERT INTO cluster_runs (graph_id, revision) VALUES (:graph, :revision)
            ON CONFLICT (graph_id) DO UPDATE SET revision = excluded.revision
        """),
        graph | {"revision": revision},
    )
    if set_aside:
        _set_aside(connection, graph_id, aside=True)
    refresh_memberships(connection, graph_id)


def forget_found(connection: Connection, graph_id: int) -> None:
    """Drops what `canonicalize` found, and puts a benchmark folder's clusters back in force."""
    for table in ("found_links", "cluster_runs"):
        connection.execute(text(f"DELETE FROM {table} WHERE graph_id = :graph"), {"graph": graph_id})
    _set_aside(connection, graph_id, aside=False)
    refresh_memberships(connection, graph_id)


def forget_phrases(connection: Connection, graph_id: int) -> None:
    """Drops the rows of phrases and ingests that are gone. Corrections stay, for the phrases may return."""
    graph = {"graph": graph_id}
    connection.execute(
        text("""
            DELETE FROM found_links AS link
            WHERE graph_id = :graph AND NOT (
                EXISTS (SELECT FROM phrases WHERE id = link.phrase_id AND known)
                AND EXISTS (SELECT FROM phrases WHERE id = link.other_id AND known)
            )
        """),
        graph,
    )
    connection.execute(
        text("""
            DELETE FROM supplied_clusters AS supplied
            WHERE graph_id = :graph AND NOT (
                EXISTS (SELECT FROM phrases WHERE id = supplied.phrase_id)
                AND (ingest_id IS NULL OR EXISTS (SELECT FROM ingests WHERE id = supplied.ingest_id))
            )
        """),
        graph,
    )
    refresh_memberships(connection, graph_id)


def forget_graph(connection: Connection, graph_id: int) -> None:
    for table in _TABLES:
        connection.execute(text(f"DELETE FROM {table} WHERE graph_id = :graph"), {"graph": graph_id})


def cluster_state(connection: Connection, graph_id: int) -> ClusterState:
    revision, found_at, supplied_kinds = connection.execute(
        text("""
            SELECT revision,
                   (SELECT revision FROM cluster_runs WHERE graph_id = :graph),
                   ARRAY(
                       SELECT DISTINCT kind FROM supplied_clusters WHERE graph_id = :graph AND NOT set_aside
                   )
            FROM graphs WHERE id = :graph
        """),
        {"graph": graph_id},
    ).one()
    # Supplied noun clusters stand alone until somebody runs `canonicalize`.
    left_alone = found_at is None and "noun" in supplied_kinds
    merged = _count_merged(connection, graph_id)
    return ClusterState(
        behind=found_at != revision and not left_alone,
        noun_clusters=merged["noun"][0],
        relation_clusters=merged["relation"][0],
    )


def has_folder_clusters(connection: Connection, graph_id: int) -> bool:
    """Whether a benchmark folder supplied clusters, be they in force or set aside."""
    return connection.execute(
        text(
            "SELECT EXISTS (SELECT FROM supplied_clusters WHERE graph_id = :graph AND ingest_id IS NOT NULL)"
        ),
        {"graph": graph_id},
    ).scalar_one()


def count_clusters(connection: Connection, graph_id: int, kind: Kind) -> ClusterCounts:
    phrases = connection.execute(
        text("SELECT count(*) FROM phrases WHERE graph_id = :graph AND kind = :kind AND known"),
        {"graph": graph_id, "kind": kind},
    ).scalar_one()
    clusters, members = _count_merged(connection, graph_id)[kind]
    return ClusterCounts(phrases, phrases - members + clusters, clusters, members)


def _count_merged(connection: Connection, graph_id: int) -> dict[str, tuple[int, int]]:
    """For each kind, the clusters of two phrases or more, and the phrases in them."""
    rows = connection.execute(
        text("""
            SELECT kind, count(*), CAST(sum(size) AS bigint)
            FROM (
                SELECT kind, count(*) AS size
                FROM memberships JOIN phrases ON phrases.id = memberships.phrase_id
                WHERE memberships.graph_id = :graph AND known
                GROUP BY kind, cluster_id HAVING count(*) > 1
            ) AS merged
            GROUP BY kind
        """),
        {"graph": graph_id},
    )
    return {"noun": (0, 0), "relation": (0, 0)} | {kind: (clusters, size) for kind, clusters, size in rows}


def _set_aside(connection: Connection, graph_id: int, *, aside: bool) -> None:
    connection.execute(
        text("""
            UPDATE supplied_clusters SET set_aside = :aside
            WHERE graph_id = :graph AND ingest_id IS NOT NULL AND set_aside <> :aside
        """),
        {"graph": graph_id, "aside": aside},
    )


def _columns(rows: Sequence[Sequence[object]], *names: str) -> dict[str, list[object]]:
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}
