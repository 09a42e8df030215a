"""Models, stored in chunks so that a backup holds them and any host can predict."""

import hashlib
import json
from collections.abc import Mapping

from sqlalchemy import Connection, text

from cekfa.core.answers import Query
from cekfa.core.errors import CekfaError, ModelError, NotFoundError
from cekfa.core.models import StoredModel
from cekfa.core.quality import TrainingReport
from cekfa.core.serialize import to_json
from cekfa.core.settings import Settings
from cekfa.store.bulk import copy_rows, stream_rows
from cekfa.store.cache import Cache
from cekfa.store.graphs import lock_graph
from cekfa.store.predictions import exclude_answerers, forget_model
from cekfa.store.queries import Asking, answered_queries

_CHUNK_BYTES = 8 * 2**20

_MODELS = """
    SELECT models.id, preset, models.id IS NOT DISTINCT FROM active_model_id, metrics, trained_at, facts,
           models.revision, models.text_model, size, checksum
    FROM models JOIN graphs ON graphs.id = models.graph_id
    WHERE graphs.id = :graph
"""


def list_models(connection: Connection, graph_id: int) -> list[StoredModel]:
    rows = connection.execute(text(f"{_MODELS} ORDER BY models.id"), {"graph": graph_id})
    return [StoredModel(*row) for row in rows]


def require_model(connection: Connection, graph_id: int, model_id: int | None = None) -> StoredModel:
    """The model with this id, or else the active one."""
    row = connection.execute(
        text(f"{_MODELS} AND models.id = coalesce(CAST(:model AS numeric), active_model_id)"),
        {"graph": graph_id, "model": model_id},
    ).first()
    if row is not None:
        return StoredModel(*row)
    if model_id is None:
        raise NotFoundError("This graph has no model yet. Run `cekfa train`.")
    raise NotFoundError(f"This graph has no model {model_id}. See `cekfa models list`.")


def store_model(
    connection: Connection,
    graph_id: int,
    data: bytes,
    *,
    settings: Settings,
    report: TrainingReport,
    revision: int | None,
) -> StoredModel:
    """The new model is not yet active."""
    lock_graph(connection, graph_id)
    model_id = connection.scalar(
        text("""
            INSERT INTO models (graph_id, preset, text_model, settings, metrics, facts,
                                revision, size, checksum)
            VALUES (:graph, :preset, :text_model, CAST(:settings AS jsonb), CAST(:metrics AS jsonb), :facts,
                    :revision, :size, :checksum)
            RETURNING id
        """),
        {
            "graph": graph_id,
            "preset": settings.preset,
            "text_model": settings.text_model,
            "settings": json.dumps(to_json(settings)),
            "metrics": report.quality and json.dumps(to_json(report.quality)),
            "facts": report.facts,
            "revision": revision,
            "size": len(data),
            "checksum": hashlib.sha256(data).hexdigest(),
        },
    )
    starts = enumerate(range(0, len(data), _CHUNK_BYTES))
    copy_rows(
        connection,
        "model_chunks",
        {"model_id": "int8", "place": "int4", "data": "bytea"},
        ((model_id, place, data[start : start + _CHUNK_BYTES]) for place, start in starts),
    )
    return require_model(connection, graph_id, model_id)


def read_model(connection: Connection, model: StoredModel, cache: Cache) -> bytes:
    if data := cache.get(cache_slot(model)):
        return data
    query = "SELECT data FROM model_chunks WHERE model_id = %(model)s ORDER BY place"
    data = b"".join(chunk for [(chunk,)] in stream_rows(connection, query, {"model": model.model_id}, 1))
    if hashlib.sha256(data).hexdigest() != model.checksum:
        raise ModelError(
            f"Model {model.model_id} is damaged in the database. "
            "Run `cekfa train`, or switch to another with `cekfa models use ID`."
        )
    cache.put(cache_slot(model), data)
    return data


def cache_slot(model: StoredModel) -> str:
    return f"model-{model.checksum}"


def activate_model(connection: Connection, graph_id: int, model_id: int) -> Mapping[Asking, dict[int, Query]]:
    """Readers see the old model and its predictions until the commit, and from then on the new one's.

    Returns the queries that the old model had answered.
    """
    previous = lock_graph(connection, graph_id).active_model_id
    exclude_answerers(connection, graph_id)
    model = require_model(connection, graph_id, model_id)
    connection.execute(
        text("UPDATE graphs SET active_model_id = :model, text_model = :text_model WHERE id = :graph"),
        {"graph": graph_id, "model": model_id, "text_model": model.text_model},
    )
    if previous is None or previous == model_id:
        return {}
    queries = answered_queries(connection, graph_id, previous)
    forget_model(connection, previous)
    return queries


def delete_model(connection: Connection, graph_id: int, model_id: int) -> StoredModel:
    lock_graph(connection, graph_id)
    exclude_answerers(connection, graph_id)
    model = require_model(connection, graph_id, model_id)
    if model.active:
        raise CekfaError(
            f"Model {model_id} is the active one. "
            "Switch to another first, with `cekfa models use ID` or `cekfa train`."
        )
    forget_model(connection, model_id)
    connection.execute(text("DELETE FROM models WHERE id = :model"), {"model": model_id})
    return model


def adopt_text_model(connection: Connection, graph_id: int, name: str) -> None:
    """Names the vectors that `cekfa.phrases` shows until the graph has a model."""
    connection.execute(
        text("UPDATE graphs SET text_model = :name WHERE id = :graph AND text_model IS NULL"),
        {"graph": graph_id, "name": name},
    )
