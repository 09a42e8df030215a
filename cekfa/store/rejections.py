"""The triples that may not be predicted, which readers match up to aliases.

A phrase that leaves the graph loses its aliases, so its rejections are first copied to one that stays.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, text

_KINDS = {"head_key": "noun", "relation_key": "relation", "tail_key": "noun"}


def rejected_keys(connection: Connection, graph_id: int) -> frozenset[tuple[str, str, str]]:
    rows = connection.execute(
        text("SELECT head_key, relation_key, tail_key FROM rejections WHERE graph_id = :graph"),
        {"graph": graph_id},
    )
    return frozenset((head, relation, tail) for head, relation, tail in rows)


def add_rejection(connection: Connection, verdict_id: int) -> None:
    connection.execute(
        text("""
            INSERT INTO rejections
            SELECT id, graph_id, head_key, relation_key, tail_key FROM verdicts WHERE id = :verdict
        """),
        {"verdict": verdict_id},
    )


def pass_to_aliases(connection: Connection, graph_id: int, leaving: Sequence[int]) -> None:
    """Call it while these phrases still have their rows and memberships."""
    for column, kind in _KINDS.items() if leaving else ():
        keys = ", ".join("heir.key" if other == column else other for other in _KINDS)
        connection.execute(
            text(f"""
                INSERT INTO rejections
                SELECT verdict_id, graph_id, {keys} FROM rejections, LATERAL (
                    SELECT alias.key
                    FROM phrases AS phrase
                    JOIN aliases ON aliases.phrase_id = phrase.id
                    JOIN phrases AS alias ON alias.id = aliases.alias_id
                    WHERE phrase.key = {column} AND phrase.kind = '{kind}' AND phrase.graph_id + 0 = :graph
                      AND phrase.id + 0 = ANY(CAST(:leaving AS bigint[]))
                      AND alias.known AND alias.id <> ALL(CAST(:leaving AS bigint[]))
                    ORDER BY alias.id + 0 LIMIT 1
                ) AS heir
                WHERE graph_id = :graph
                EXCEPT SELECT * FROM rejections WHERE graph_id = :graph
            """),
            {"graph": graph_id, "leaving": list(leaving)},
        )
