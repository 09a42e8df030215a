"""Embeddings, models and predictions. `migrations/sql/0001_predictions.sql` explains each table."""

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Identity,
    Index,
    Integer,
    LargeBinary,
    PrimaryKeyConstraint,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
)
from sqlalchemy.dialects.postgresql import JSONB

from cekfa.store.tables import metadata
from cekfa.store.tables.facts import _owner, _required, graphs


def _vectors(name: str, id_column: str) -> Table:
    return Table(
        name,
        metadata,
        *_required(BigInteger, id_column),
        *_required(Integer, "space_id", "graph_id"),
        *_required(Text, "kind"),
        *_required(HALFVEC(), "vector"),
        PrimaryKeyConstraint(id_column, "space_id"),
        Index(f"{name}_graph", "graph_id", "space_id", "kind"),
    )


spaces = Table(
    "spaces",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    *_required(Integer, "width"),
)

embeddings = _vectors("embeddings", "phrase_id")
key_embeddings = _vectors("key_embeddings", "key_id")

embedding_runs = Table(
    "embedding_runs",
    metadata,
    _owner("graph_id", graphs),
    *_required(Text, "space", "kind"),
    *_required(BigInteger, "revision"),
    PrimaryKeyConstraint("graph_id", "space", "kind"),
)

models = Table(
    "models",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _owner("graph_id", graphs),
    *_required(Text, "preset", "text_model", "checksum"),
    *_required(JSONB, "settings"),
    Column("metrics", JSONB(none_as_null=True)),
    *_required(BigInteger, "facts", "size"),
    Column("revision", BigInteger),
    *_required(DateTime(timezone=True), "trained_at"),
    Index("models_graph", "graph_id"),
)

model_chunks = Table(
    "model_chunks",
    metadata,
    _owner("model_id", models),
    *_required(Integer, "place"),
    *_required(LargeBinary, "data"),
    PrimaryKeyConstraint("model_id", "place"),
)

queries = Table(
    "queries",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _owner("graph_id", graphs),
    *_required(Uuid, "digest"),
    *_required(Text, "direction", "phrase", "relation"),
    Column("phrase_id", BigInteger),
    Column("relation_id", BigInteger),
    UniqueConstraint("graph_id", "digest"),
)

answers = Table(
    "answers",
    metadata,
    _owner("query_id", queries),
    _owner("model_id", models),
    *_required(BigInteger, "revision", "clusters_revision"),
    *_required(Integer, "top"),
    Column("min_confidence", Double),
    PrimaryKeyConstraint("query_id", "model_id"),
)

predictions = Table(
    "predictions",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    *_required(BigInteger, "query_id", "model_id", "revision", "clusters_revision"),
    *_required(DateTime(timezone=True), "predicted_at"),
    *(Column(name, BigInteger) for name in ("head_id", "relation_id", "tail_id")),
    *_required(Double, "score"),
    Column("confidence", Double),
    *_required(Integer, "rank"),
    *_required(Boolean, "new_link"),
    *_required(Text, "direction", "head", "relation", "tail", "head_key", "relation_key", "tail_key"),
    Index("predictions_query", "query_id"),
    Index("predictions_confidence", "confidence"),
    Index("predictions_model", "model_id"),
    *(Index(f"predictions_{name}", name, postgresql_using="spgist") for name in ("head", "relation", "tail")),
)

evidence = Table(
    "evidence",
    metadata,
    *_required(BigInteger, "prediction_id", "fact_id"),
    *_required(Double, "similarity"),
    Index("evidence_prediction", "prediction_id"),
    Index("evidence_fact", "fact_id"),
)
