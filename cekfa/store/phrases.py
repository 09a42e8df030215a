"""From a user's text to a graph's phrase."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, text

from cekfa.core.phrases import Kind, phrase_key, tidy


@dataclass(frozen=True)
class Phrase:
    id: int
    key: str
    text: str


def find_phrases(
    connection: Connection, graph_id: int, kind: Kind, texts: Iterable[str]
) -> dict[str, Phrase]:
    """The phrase for each text that has one: the phrase of that exact spelling, or else of that key."""
    wanted = [spelling for spelling in set(texts) if _is_storable(spelling)]
    # `graph_id + 0` keeps the planner off the index of a whole graph, which looks cheap for a new one.
    rows = connection.execute(
        text("""
            SELECT wanted.place, found.id, found.key, found.text
            FROM unnest(CAST(:texts AS text[]), CAST(:keys AS text[]))
                WITH ORDINALITY AS wanted (text, key, place),
            LATERAL (
                SELECT * FROM phrases
                WHERE (text = wanted.text OR key = wanted.key) AND graph_id + 0 = :graph AND kind = :kind
                ORDER BY text = wanted.text DESC, id
                LIMIT 1
            ) AS found
        """),
        {
            "graph": graph_id,
            "kind": kind,
            "texts": [tidy(spelling) for spelling in wanted],
            "keys": [phrase_key(spelling) for spelling in wanted],
        },
    )
    return {wanted[place - 1]: Phrase(*columns) for place, *columns in rows}


def find_phrase(connection: Connection, graph_id: int, kind: Kind, spelling: str) -> Phrase | None:
    return find_phrases(connection, graph_id, kind, [spelling]).get(spelling)


def _is_storable(spelling: str) -> bool:
    return "\0" not in spelling and spelling.encode(errors="replace").decode() == spelling
