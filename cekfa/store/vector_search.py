"""Nearest vectors through pgvector: an exact scan on a small graph, and an HNSW index on a large one."""

from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection, text

from cekfa.store.embeddings import Shelf, find_space

if TYPE_CHECKING:
    import numpy as np

# From here an exact scan takes about as long as a person would notice.
INDEX_FROM = 100_000
_MAX_INDEXED_WIDTH = 4000
_MAX_BUILD_MEMORY_MB = 2048


class Neighbour(NamedTuple):
    id: int
    text: str | None  # None for a key
    similarity: float


def nearest(connection: Connection, shelf: Shelf, vector: "np.ndarray", count: int) -> list[Neighbour]:
    """The nearest phrases that occur in a fact, or keys of facts. Fewer only if there are no more."""
    space = find_space(connection, shelf.space)
    if space is None:
        return []
    indexed = _has_index(connection, shelf, space[0])
    pool = count + 10
    while True:
        rows = _scan(connection, shelf, space, vector, pool, indexed=indexed)
        live = [Neighbour(*columns) for is_live, *columns in rows if is_live]
        if len(live) >= count or (len(rows) < pool and not indexed):
            return live[:count]
        if len(rows) < pool:  # an index scan may give up early
            indexed = False
        else:
            pool *= 4


def needs_index(connection: Connection, shelf: Shelf) -> bool:
    space = find_space(connection, shelf.space)
    if space is None or space[1] > _MAX_INDEXED_WIDTH or _has_index(connection, shelf, space[0]):
        return False
    is_owner = connection.scalar(
        text(f"SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = '{shelf.table}'::regclass")
    )
    return is_owner and _count(connection, shelf, space[0]) >= INDEX_FROM


def build_index(connection: Connection, shelf: Shelf) -> None:
    space = find_space(connection, shelf.space)
    assert space is not None
    space_id, width = space
    # Builders take turns. A build that outgrows its memory is many times slower, and a parallel one
    # needs more shared memory than a container has.
    connection.execute(text(f"LOCK TABLE {shelf.table} IN SHARE ROW EXCLUSIVE MODE"))
    megabytes = 64 + _count(connection, shelf, space_id) * (2 * width + 800) // 2**20
    connection.execute(
        text("""
            SELECT set_config('maintenance_work_mem', :memory, true),
                   set_config('max_parallel_maintenance_workers', '0', true)
        """),
        {"memory": f"{min(megabytes, _MAX_BUILD_MEMORY_MB)}MB"},
    )
    connection.execute(
        text(f"""
            CREATE INDEX IF NOT EXISTS {_index_name(shelf, space_id)} ON {shelf.table}
            USING hnsw (CAST(vector AS halfvec({width})) halfvec_cosine_ops)
            WHERE {_on_shelf(shelf, space_id)}
        """)
    )


def drop_indexes(connection: Connection, graph_id: int) -> None:
    indexes = connection.scalars(
        text("SELECT indexname FROM pg_indexes WHERE schemaname = 'cekfa_private' AND indexname ~ :pattern"),
        {"pattern": f"^hnsw_{graph_id}_[0-9]+_[a-z]+$"},
    )
    for index in indexes.all():
        connection.execute(text(f"DROP INDEX cekfa_private.{index}"))


def _scan(
    connection: Connection,
    shelf: Shelf,
    space: tuple[int, int],
    vector: "np.ndarray",
    pool: int,
    *,
    indexed: bool,
) -> list[tuple]:
    space_id, width = space
    # Left to itself the planner scans and sorts, whenever its statistics are older than the vectors.
    connection.execute(
        text("""
            SELECT set_config('enable_sort', :sort, true), set_config('hnsw.ef_search', :breadth, true),
                   set_config('hnsw.iterative_scan', 'relaxed_order', true)
        """),
        {"sort": "off" if indexed else "on", "breadth": str(min(max(2 * pool, 100), 1000))},
    )
    stored = (
        f"CAST(vector AS halfvec({width}))" if indexed else "vector"
    )  # the index answers only to its own cast
    owner = (
        "SELECT true AS known, NULL AS text FROM facts WHERE facts.id = near.id / 2"
        if shelf.kind == "key"
        else "SELECT known, text FROM phrases WHERE phrases.id = near.id"
    )
    rows = connection.execute(
        text(f"""
            SELECT owner.known, near.id, owner.text, 1 - coalesce(nullif(near.distance, 'NaN'), 1)
            FROM (
                SELECT {shelf.id_column} AS id, {stored} <=> CAST(:vector AS halfvec) AS distance
                FROM {shelf.table} WHERE {_on_shelf(shelf, space_id)} ORDER BY distance LIMIT :pool
            ) AS near
            LEFT JOIN LATERAL ({owner} OFFSET 0) AS owner ON true
        """),
        {"vector": str(vector.tolist()), "pool": pool},
    )
    return sorted(map(tuple, rows), key=lambda row: (-row[3], row[1]))


def _on_shelf(shelf: Shelf, space_id: int) -> str:
    """In literals, as a partial index needs."""
    return f"graph_id = {shelf.graph_id:d} AND space_id = {space_id:d} AND kind = '{shelf.kind}'"


def _count(connection: Connection, shelf: Shelf, space_id: int) -> int:
    return connection.scalar(text(f"SELECT count(*) FROM {shelf.table} WHERE {_on_shelf(shelf, space_id)}"))


def _index_name(shelf: Shelf, space_id: int) -> str:
    return f"hnsw_{shelf.graph_id}_{space_id}_{shelf.kind}"


def _has_index(connection: Connection, shelf: Shelf, space_id: int) -> bool:
    name = f"cekfa_private.{_index_name(shelf, space_id)}"
    return connection.scalar(text("SELECT to_regclass(:name) IS NOT NULL"), {"name": name})
