"""People's corrections to clusters. Writers hold the graph's lock, and refresh the memberships afterwards."""

from sqlalchemy import Connection, text

from cekfa.core.clusters import Action, Correction
from cekfa.core.phrases import Kind


def add_correction(
    connection: Connection, graph_id: int, kind: Kind, action: Action, key: str, other_key: str
) -> None:
    """Makes this the newest correction, even if it was made before."""
    drop_correction(connection, graph_id, kind, action, key, other_key)
    connection.execute(
        text("""
            INSERT INTO cluster_rules (graph_id, kind, action, phrase_key, other_key)
            VALUES (:graph, :kind, :action, :key, :other)
        """),
        {"graph": graph_id, "kind": kind, "action": action, "key": key, "other": other_key},
    )


def drop_correction(
    connection: Connection, graph_id: int, kind: Kind, action: Action, key: str, other_key: str
) -> bool:
    """Whether there was one, with the phrases in either order."""
    dropped = connection.execute(
        text("""
            DELETE FROM cluster_rules
            WHERE graph_id = :graph AND kind = :kind AND action = :action
              AND (phrase_key, other_key) IN ((:key, :other), (:other, :key))
        """),
        {"graph": graph_id, "kind": kind, "action": action, "key": key, "other": other_key},
    )
    return dropped.rowcount > 0


def list_corrections(connection: Connection, graph_id: int) -> list[Correction]:
    """Oldest first. A phrase that has left the graph is shown by its key."""
    rows = connection.execute(
        text("""
            SELECT rule.kind, rule.action, coalesce(phrase.text, rule.phrase_key),
                   CASE WHEN rule.other_key <> rule.phrase_key THEN coalesce(other.text, rule.other_key) END,
                   rule.made_at
            FROM cluster_rules AS rule
            LEFT JOIN phrases AS phrase
              ON phrase.key = rule.phrase_key AND phrase.kind = rule.kind AND phrase.graph_id + 0 = :graph
            LEFT JOIN phrases AS other
              ON other.key = rule.other_key AND other.kind = rule.kind AND other.graph_id + 0 = :graph
            WHERE rule.graph_id = :graph
            ORDER BY rule.id
        """),
        {"graph": graph_id},
    )
    return [Correction(*row) for row in rows]
