"""A graph's phrases, facts and held-out facts as arrays. Call these within one read transaction."""

from collections.abc import Mapping, Sequence

import numpy as np
from sqlalchemy import Connection, text

from cekfa.core.phrases import Kind
from cekfa.core.snapshot import HeldOut, Snapshot, Vocabulary
from cekfa.store.bulk import stream_rows
from cekfa.store.graphs import GraphRow


def edition(connection: Connection, graph: GraphRow) -> str:
    """Changes whenever the graph's facts or clusters may have.

    A copy or a restored backup repeats revisions, but in other tables or on a restarted server.
    """
    lineage = connection.scalar(
        text("""
            SELECT md5(concat_ws(' ', oid, 'graphs'::regclass::oid,
                                 extract(epoch FROM pg_postmaster_start_time())))
            FROM pg_database WHERE datname = current_database()
        """)
    )
    return f"{graph.revision}-{graph.clusters_revision}-{lineage[:12]}"


def read_snapshot(connection: Connection, graph: GraphRow, splits: Sequence[str]) -> Snapshot:
    """With no vectors yet. It has the phrases of the facts, then those that each of these splits adds."""
    facts = _integers(
        connection,
        "SELECT id, head_id, relation_id, tail_id FROM facts WHERE graph_id = %(graph)s",
        4,
        graph=graph.id,
    )
    facts = facts[np.argsort(facts[:, 0])]
    held_out = {split: _split_ids(connection, graph.id, split) for split in splits}
    groups = [facts[:, 1:], *held_out.values()]
    nouns = _vocabulary(connection, graph.id, "noun", [group[:, [0, 2]] for group in groups])
    relations = _vocabulary(connection, graph.id, "relation", [group[:, 1] for group in groups])
    return Snapshot(
        revision=graph.revision,
        nouns=nouns,
        relations=relations,
        facts=_triples(nouns, relations, facts[:, 1:]),
        fact_ids=facts[:, 0].copy(),
        valid=_triples(nouns, relations, held_out.get("valid", facts[:0, 1:])),
    )


def supplied_splits(connection: Connection, graph_id: int) -> list[str]:
    return list(
        connection.scalars(
            text("SELECT DISTINCT split FROM held_out WHERE graph_id = :graph"), {"graph": graph_id}
        )
    )


def read_held_out(
    connection: Connection, graph_id: int, snapshot: Snapshot, split: str
) -> tuple[HeldOut, np.ndarray]:
    """The split, and which of its facts the benchmark's own training file has too."""
    nouns, relations = snapshot.nouns, snapshot.relations
    rows = _integers(
        connection,
        """
        SELECT head_id, relation_id, tail_id, CAST(split = %(split)s AS integer), CAST(EXISTS (
            SELECT FROM facts
            JOIN sources ON sources.fact_id = facts.id JOIN files ON files.id = sources.file_id
            WHERE (facts.head_id, facts.relation_id, facts.tail_id)
                = (held.head_id, held.relation_id, held.tail_id)
              AND files.ingest_id = held.ingest_id
            OFFSET 0
        ) AS integer)
        FROM held_out AS held WHERE graph_id = %(graph)s ORDER BY id
        """,
        5,
        graph=graph_id,
        split=split,
    )
    triples, chosen = _triples(nouns, relations, rows[:, :3]), rows[:, 3] == 1
    gold = _integers(
        connection,
        "SELECT phrase_id, min(label) FROM gold_clusters WHERE graph_id = %(graph)s GROUP BY phrase_id",
        2,
        graph=graph_id,
    )
    clusters = _lowest_members(nouns.ids, gold)
    return HeldOut(split, triples[chosen], triples, clusters), rows[chosen, 4] == 1


def indexes_of(ids: np.ndarray, wanted: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """Where each wanted id stands in `ids`, or -1. `order` sorts `ids`."""
    if not len(ids):
        return np.full(wanted.shape, -1, dtype=np.int32)
    order = np.argsort(ids) if order is None else order
    found = order[np.searchsorted(ids, wanted, sorter=order).clip(max=len(ids) - 1)]
    return np.where(ids[found] == wanted, found, -1).astype(np.int32)


def _split_ids(connection: Connection, graph_id: int, split: str) -> np.ndarray:
    query = """
        SELECT head_id, relation_id, tail_id FROM held_out
        WHERE graph_id = %(graph)s AND split = %(split)s ORDER BY id
    """
    return _integers(connection, query, 3, graph=graph_id, split=split)


def _vocabulary(
    connection: Connection, graph_id: int, kind: Kind, groups: Sequence[np.ndarray]
) -> Vocabulary:
    """The phrases with these ids, by group and then by key, since ids may depend on test facts."""
    values: Mapping[str, object] = {"graph": graph_id, "kind": kind}
    query = "SELECT id, key, text FROM phrases WHERE graph_id = %(graph)s AND kind = %(kind)s"
    rows = [row for batch in stream_rows(connection, query, values) for row in batch]
    rows.sort(key=lambda row: row[1])
    ids = np.array([row[0] for row in rows], dtype=np.int64)
    group_of = np.full(len(rows), len(groups))
    for number, group in reversed(list(enumerate(groups))):
        group_of[np.isin(ids, group)] = number
    order = np.argsort(group_of, kind="stable")[: np.count_nonzero(group_of < len(groups))]
    memberships = _integers(
        connection,
        "SELECT phrase_id, cluster_id FROM memberships WHERE graph_id = %(graph)s",
        2,
        graph=graph_id,
    )
    return Vocabulary(
        ids=ids[order],
        keys=[rows[at][1] for at in order.tolist()],
        texts=[rows[at][2] for at in order.tolist()],
        clusters=_lowest_members(ids[order], memberships),
        vectors={},
        known=int(np.count_nonzero(group_of == 0)),
    )


def _lowest_members(ids: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each phrase, the lowest index that shares its label. `labels` holds (id, label) pairs."""
    places = indexes_of(labels[:, 0], ids)
    labelled = np.flatnonzero(places >= 0)
    _, first, inverse = np.unique(labels[places[labelled], 1], return_index=True, return_inverse=True)
    lowest = np.arange(len(ids), dtype=np.int32)
    lowest[labelled] = labelled[first][inverse]
    return lowest


def _triples(nouns: Vocabulary, relations: Vocabulary, ids: np.ndarray) -> np.ndarray:
    ends = indexes_of(nouns.ids, ids[:, [0, 2]])
    return np.column_stack([ends[:, 0], indexes_of(relations.ids, ids[:, 1]), ends[:, 1]])


def _integers(connection: Connection, query: str, width: int, **values: object) -> np.ndarray:
    batches = [np.array(batch, dtype=np.int64) for batch in stream_rows(connection, query, values)]
    return np.concatenate([np.empty((0, width), dtype=np.int64), *batches])
