"""People's verdicts, and what they do to a graph's facts. Writers hold the graph's lock.

An accepted triple is a fact, whether or not a file asserts it. A rejected triple is not: if a file asserts
it, its row moves to `withdrawn_facts`, so that no reader of `facts` needs to know about verdicts.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, text

from cekfa.core.facts import RecordedVerdict, Reviewed, Triple, Verdict
from cekfa.core.phrases import Kind, phrase_key, tidy
from cekfa.store.graphs import raise_revision
from cekfa.store.phrases import find_phrase
from cekfa.store.rejections import add_rejection
from cekfa.store.upkeep import forget_what_is_gone, phrases_of, settle_phrases

_KINDS: tuple[Kind, ...] = ("noun", "relation", "noun")
_THIS_TRIPLE = "head_id = :head AND relation_id = :relation AND tail_id = :tail"


def list_verdicts(connection: Connection, graph_id: int) -> list[RecordedVerdict]:
    rows = connection.execute(
        text("""
            SELECT head, relation, tail, verdict, reviewed_at FROM verdicts
            WHERE graph_id = :graph ORDER BY id
        """),
        {"graph": graph_id},
    )
    return [RecordedVerdict(*row) for row in rows]


def facts_with_verdict(connection: Connection, graph_id: int, verdict: Verdict) -> list[int]:
    head, relation, tail = (
        f"(SELECT id FROM phrases WHERE key = {side}_key AND kind = '{kind}' AND graph_id + 0 = :graph)"
        for side, kind in zip(Triple._fields, _KINDS, strict=True)
    )
    found = connection.scalars(
        text(f"""
            SELECT (SELECT id FROM facts WHERE (head_id, relation_id, tail_id) = ({head}, {relation}, {tail}))
            FROM verdicts WHERE graph_id = :graph AND verdict = :verdict
        """),
        {"graph": graph_id, "verdict": verdict},
    )
    return [fact_id for fact_id in found if fact_id is not None]


@contextmanager
def including_withdrawn(connection: Connection, graph_id: int) -> Iterator[list[int]]:
    """Lets an ingest or an undo treat withdrawn facts like any others, then withdraws every rejected fact.

    The list that it yields holds their ids afterwards.
    """
    withdrawn: list[int] = []
    restored = _move(connection, "withdrawn_facts", "facts", "graph_id = :graph", graph=graph_id)
    settle_phrases(connection, graph_id, phrases_of(restored))
    yield withdrawn
    withdrawn += facts_with_verdict(connection, graph_id, "rejected")
    if withdrawn:
        moved = _move(
            connection, "facts", "withdrawn_facts", "id = ANY(CAST(:ids AS bigint[]))", ids=withdrawn
        )
        settle_phrases(connection, graph_id, phrases_of(moved))


def review(connection: Connection, graph_id: int, triple: Triple, verdict: Verdict | None) -> Reviewed:
    """Records a verdict in place of any earlier one. None clears it."""
    found = [find_phrase(connection, graph_id, *phrase) for phrase in zip(_KINDS, triple, strict=True)]
    pairs = list(zip(triple, found, strict=True))
    shown = Triple(*(phrase.text if phrase else tidy(typed) for typed, phrase in pairs))
    keys = Triple(*(phrase.key if phrase else phrase_key(typed) for typed, phrase in pairs))
    previous = _replace_verdict(connection, graph_id, keys, shown, verdict)
    if verdict == "accepted":
        ids = [
            _find_or_add_phrase(connection, graph_id, *phrase) for phrase in zip(_KINDS, shown, strict=True)
        ]
    else:
        ids = [phrase.id for phrase in found if phrase]
    before, after = _apply(connection, graph_id, ids, verdict) if len(ids) == len(triple) else (None, None)
    return Reviewed(
        *shown,
        verdict=verdict,
        previous=previous,
        fact_id=after,
        change=None if before == after else "added" if after else "removed",
        unknown_phrases=tuple(dict.fromkeys(tidy(typed) for typed, phrase in pairs if phrase is None)),
    )


def _replace_verdict(
    connection: Connection, graph_id: int, keys: Triple, shown: Triple, verdict: Verdict | None
) -> Verdict | None:
    values = {f"{side}_key": key for side, key in keys._asdict().items()} | {"graph": graph_id}
    this = """
        FROM verdicts
        WHERE graph_id = :graph AND (head_key, relation_key, tail_key) = (:head_key, :relation_key, :tail_key)
    """
    previous = connection.scalar(text(f"SELECT verdict {this}"), values)
    if previous == verdict:  # a repeated rejection keeps the aliases of the first
        return previous
    connection.execute(text(f"DELETE {this}"), values)
    if verdict:
        verdict_id = connection.scalar(
            text("""
                INSERT INTO verdicts
                    (graph_id, head_key, relation_key, tail_key, head, relation, tail, verdict)
                VALUES (:graph, :head_key, :relation_key, :tail_key, :head, :relation, :tail, :verdict)
                RETURNING id
            """),
            values | shown._asdict() | {"verdict": verdict},
        )
        if verdict == "rejected":
            add_rejection(connection, verdict_id)
    return previous


def _find_or_add_phrase(connection: Connection, graph_id: int, kind: Kind, shown: str) -> int:
    if phrase := find_phrase(connection, graph_id, kind, shown):
        return phrase.id
    return connection.execute(
        text(
            "INSERT INTO phrases (graph_id, kind, key, text) VALUES (:graph, :kind, :key, :text) RETURNING id"
        ),
        {"graph": graph_id, "kind": kind, "key": phrase_key(shown), "text": shown},
    ).scalar_one()


def _apply(
    connection: Connection, graph_id: int, phrase_ids: list[int], verdict: Verdict | None
) -> tuple[int | None, int | None]:
    """Puts a fact in the graph or takes it out. Returns its id before and after, None while it is out."""
    triple = dict(zip(Triple._fields, phrase_ids, strict=True))
    find = text(f"SELECT id FROM facts WHERE {_THIS_TRIPLE}")
    before = connection.scalar(find, triple)
    _move(connection, "withdrawn_facts", "facts", _THIS_TRIPLE, **triple)
    if verdict == "accepted":
        connection.execute(
            text("""
                INSERT INTO facts (graph_id, revision, extracted, head_id, relation_id, tail_id)
                VALUES (:graph, 0, false, :head, :relation, :tail) ON CONFLICT DO NOTHING
            """),
            triple | {"graph": graph_id},
        )
    else:
        connection.execute(text(f"DELETE FROM facts WHERE {_THIS_TRIPLE} AND NOT extracted"), triple)
    if verdict == "rejected":
        _move(connection, "facts", "withdrawn_facts", _THIS_TRIPLE, **triple)
    after = connection.scalar(find, triple)
    if before != after:
        connection.execute(
            text(f"UPDATE facts SET revision = :revision WHERE {_THIS_TRIPLE}"),
            triple | {"revision": raise_revision(connection, graph_id)},
        )
        settle_phrases(connection, graph_id, phrase_ids)
        if after is None:
            forget_what_is_gone(connection, graph_id)
    return before, after


def _move(connection: Connection, source: str, target: str, where: str, **values: object) -> list[list[int]]:
    """Moves facts from one table to the other, and returns the phrase ids of each."""
    moved = connection.scalars(
        text(f"""
            WITH moved AS (DELETE FROM {source} WHERE {where} RETURNING *)
            INSERT INTO {target} SELECT * FROM moved RETURNING ARRAY[head_id, relation_id, tail_id]
        """),
        values,
    )
    return list(moved)
