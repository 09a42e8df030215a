"""Clusters as people see them, and as they are scored."""

from collections import defaultdict

from sqlalchemy import Connection, text

from cekfa.core.clusters import Cluster, Member
from cekfa.core.phrases import Kind
from cekfa.store.phrases import Phrase

_MERGED = """
    SELECT cluster_id, member.kind, canonical.text,
           array_agg(ARRAY[member.text, joined.text, reason] ORDER BY joined_id IS NOT NULL, member.id)
    FROM memberships
    JOIN phrases AS member ON member.id = memberships.phrase_id
    JOIN phrases AS canonical ON canonical.id = canonical_id
    LEFT JOIN phrases AS joined ON joined.id = joined_id
    WHERE memberships.graph_id = :graph AND member.known AND {condition}
    GROUP BY cluster_id, member.kind, canonical.text
    HAVING count(*) >= :size
    ORDER BY member.kind, count(*) DESC, cluster_id
    LIMIT :limit
"""


def list_clusters(
    connection: Connection, graph_id: int, kind: Kind | None, limit: int | None
) -> list[Cluster]:
    """Those of two phrases or more: nouns before relations, largest first."""
    condition = "member.kind = coalesce(:kind, member.kind)"
    return _read(connection, condition, graph=graph_id, kind=kind, size=2, limit=limit)


def read_cluster(connection: Connection, graph_id: int, kind: Kind, phrase: Phrase) -> Cluster:
    condition = "cluster_id = (SELECT cluster_id FROM memberships WHERE phrase_id = :phrase)"
    found = _read(connection, condition, graph=graph_id, phrase=phrase.id, size=1, limit=None)
    return found[0] if found else Cluster(phrase.id, kind, phrase.text, (Member(phrase.text, None, None),))


def read_assignment(connection: Connection, graph_id: int, kind: Kind) -> dict[int, int]:
    """Each phrase's cluster. Phrases that occur only in held-out facts are here too."""
    rows = connection.execute(
        text("""
            SELECT id, coalesce(cluster_id, id)
            FROM phrases LEFT JOIN memberships ON memberships.phrase_id = phrases.id
            WHERE phrases.graph_id = :graph AND kind = :kind
        """),
        {"graph": graph_id, "kind": kind},
    )
    return dict(iter(rows))


def read_gold_labels(connection: Connection, graph_id: int) -> dict[int, set[str]]:
    """The labels that a benchmark folder gave the noun phrases."""
    labels: dict[int, set[str]] = defaultdict(set)
    for phrase, label in connection.execute(
        text("SELECT phrase_id, label FROM gold_clusters WHERE graph_id = :graph"), {"graph": graph_id}
    ):
        labels[phrase].add(str(label))
    return labels


def _read(connection: Connection, condition: str, **parameters: object) -> list[Cluster]:
    rows = connection.execute(text(_MERGED.format(condition=condition)), parameters)
    return [
        Cluster(cluster, kind, canonical, tuple(Member(*member) for member in members))
        for cluster, kind, canonical, members in rows
    ]
