"""Works out memberships from found links, supplied clusters and corrections."""

from collections import defaultdict

from sqlalchemy import Connection, text

from cekfa.core.clusters import Link
from cekfa.core.settling import Membership, Rule, apply_rules, bypass, settle

_SUPPLIED_STRENGTH = 2.0  # above that of any found link


def refresh_memberships(connection: Connection, graph_id: int) -> None:
    """Writes the rows that differ, and raises the graph's clusters_revision if any do."""
    graph = {"graph": graph_id}
    stored = {
        Membership(*row)
        for row in connection.execute(
            text("""
                SELECT phrase_id, cluster_id, canonical_id, joined_id, reason
                FROM memberships WHERE graph_id = :graph
            """),
            graph,
        )
    }
    links, leaders = _read_links(connection, graph_id)
    forest = apply_rules(_read_rules(connection, graph_id), links)
    wanted = {row.phrase for row in stored}.union(*forest.groups())
    if not wanted:
        return
    prominence = _read_prominence(connection, graph_id, wanted)
    rows = set(
        settle(
            forest,
            {row.phrase: row.cluster for row in stored if row.phrase in prominence},
            prominence=lambda phrase: (phrase in leaders, *prominence[phrase], -phrase),
            unused_id=lambda: connection.execute(
                text("SELECT nextval(pg_get_serial_sequence('phrases', 'id'))")
            ).scalar_one(),
        )
    )
    if rows != stored:
        _write(connection, graph_id, dropped=stored - rows, added=rows - stored)


def _read_links(connection: Connection, graph_id: int) -> tuple[list[Link], set[int]]:
    """The links in force, and the phrases that an imported file names as canonical.

    One source decides for each phrase: an imported file, else the newest folder, else `canonicalize`.
    """
    graph = {"graph": graph_id}
    supplied = connection.execute(
        text("""
            SELECT ingest_id, kind, label, phrase_id FROM supplied_clusters
            WHERE graph_id = :graph AND NOT set_aside
            ORDER BY ingest_id DESC NULLS FIRST, label, place
        """),
        graph,
    )
    named: set[int] = set()
    groups: dict[tuple[int | None, str, int], list[int]] = defaultdict(list)
    for ingest, kind, label, phrase in supplied:
        if phrase not in named:
            named.add(phrase)
            groups[ingest, kind, label].append(phrase)

    links: list[Link] = []
    for (ingest, _, _), (first, *others) in groups.items():
        reason = "imported from a file" if ingest is None else f"supplied by ingest {ingest}"
        links += [Link(phrase, first, _SUPPLIED_STRENGTH, reason) for phrase in others]
    found = connection.execute(
        text("SELECT phrase_id, other_id, strength, reason FROM found_links WHERE graph_id = :graph"), graph
    )
    links += bypass((Link(*row) for row in found), named)
    return links, {group[0] for (ingest, _, _), group in groups.items() if ingest is None}


def _read_rules(connection: Connection, graph_id: int) -> list[Rule]:
    rows = connection.execute(
        text("""
            SELECT rule.action, phrase.id, other.id
            FROM cluster_rules AS rule
            JOIN phrases AS phrase
              ON phrase.key = rule.phrase_key AND phrase.kind = rule.kind AND phrase.graph_id + 0 = :graph
            JOIN phrases AS other
              ON other.key = rule.other_key AND other.kind = rule.kind AND other.graph_id + 0 = :graph
            WHERE rule.graph_id = :graph
            ORDER BY rule.id
        """),
        {"graph": graph_id},
    )
    return [Rule(*row) for row in rows]


def _read_prominence(connection: Connection, graph_id: int, phrases: set[int]) -> dict[int, tuple[int, int]]:
    """For each of these phrases that still exists, its facts and its length, which favours full names."""
    rows = connection.execute(
        text("""
            SELECT phrases.id, coalesce(uses.facts, 0),
                   CASE phrases.kind WHEN 'noun' THEN length(phrases.text) ELSE -length(phrases.text) END
            FROM unnest(CAST(:phrases AS bigint[])) AS wanted (id)
            JOIN phrases USING (id)
            LEFT JOIN (
                SELECT unnest(ARRAY[head_id, relation_id, tail_id]) AS id, count(*) AS facts
                FROM facts WHERE graph_id = :graph GROUP BY 1
            ) AS uses USING (id)
        """),
        {"graph": graph_id, "phrases": list(phrases)},
    )
    return {phrase: (facts, length) for phrase, facts, length in rows}


def _write(
    connection: Connection, graph_id: int, *, dropped: set[Membership], added: set[Membership]
) -> None:
    graph = {"graph": graph_id}
    connection.execute(
        text("DELETE FROM memberships WHERE phrase_id IN (SELECT unnest(CAST(:phrases AS bigint[])))"),
        {"phrases": [row.phrase for row in dropped]},
    )
    connection.execute(
        text("""
            INSERT INTO memberships (graph_id, phrase_id, cluster_id, canonical_id, joined_id, reason)
            SELECT :graph, * FROM unnest(
                CAST(:phrase AS bigint[]), CAST(:cluster AS bigint[]), CAST(:canonical AS bigint[]),
                CAST(:joined AS bigint[]), CAST(:reason AS text[])
            )
        """),
        graph | {name: [getattr(row, name) for row in added] for name in Membership._fields},
    )
    connection.execute(
        text("UPDATE graphs SET clusters_revision = clusters_revision + 1 WHERE id = :graph"), graph
    )
