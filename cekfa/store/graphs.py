"""Finding, creating and locking a graph's row."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import Connection, text

from cekfa.core.errors import NotFoundError
from cekfa.store.migrate import PRIVATE_SCHEMA

_COLUMNS = "id, name, token, revision, clusters_revision, text_model, active_model_id"


@dataclass(frozen=True)
class GraphRow:
    id: int
    name: str
    token: UUID  # tells this graph from any other that has had its name or id, in any database
    revision: int
    clusters_revision: int
    text_model: str | None
    active_model_id: int | None


def find_graph(connection: Connection, name: str) -> GraphRow | None:
    row = connection.execute(
        text(f"SELECT {_COLUMNS} FROM graphs WHERE name = :name"), {"name": name}
    ).first()
    return GraphRow(*row) if row else None


def require_graph(connection: Connection, name: str) -> GraphRow:
    graph = find_graph(connection, name)
    if graph is not None:
        return graph
    others = connection.scalars(text("SELECT name FROM graphs ORDER BY name LIMIT 10")).all()
    choice = f", or choose a graph with --graph: {', '.join(others)}" if others else ""
    raise NotFoundError(f"There is no graph named {name!r}. Load facts with `cekfa ingest FILE`{choice}.")


def graph_names(connection: Connection) -> list[str]:
    """It needs no search path, so backups can call it."""
    return list(connection.scalars(text(f"SELECT name FROM {PRIVATE_SCHEMA}.graphs ORDER BY name")))


def create_graph(connection: Connection, name: str) -> GraphRow:
    """The graph of this name, made if there is none, and locked as by `lock_graph`."""
    row = connection.execute(
        text(f"""
            INSERT INTO graphs (name) VALUES (:name)
            ON CONFLICT (name) DO UPDATE SET revision = graphs.revision
            RETURNING {_COLUMNS}
        """),
        {"name": name},
    ).one()
    return GraphRow(*row)


def lock_graph(connection: Connection, graph_id: int) -> GraphRow:
    """Waits for the graph's other writers, keeps them out until the commit, and returns its current row."""
    row = connection.execute(
        text(f"SELECT {_COLUMNS} FROM graphs WHERE id = :graph FOR NO KEY UPDATE"), {"graph": graph_id}
    ).first()
    if row is None:
        raise NotFoundError("The graph was deleted meanwhile. Load its facts again with `cekfa ingest FILE`.")
    return GraphRow(*row)


def raise_revision(connection: Connection, graph_id: int) -> int:
    """Records that the graph's facts have changed, and returns the new revision."""
    return connection.execute(
        text("UPDATE graphs SET revision = revision + 1 WHERE id = :graph RETURNING revision"),
        {"graph": graph_id},
    ).scalar_one()
