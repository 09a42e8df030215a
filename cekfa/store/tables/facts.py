"""Graphs, facts and their sources. `migrations/sql/0001_facts.sql` explains each table."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    PrimaryKeyConstraint,
    Table,
    Text,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.types import TypeEngine

from cekfa.store.tables import metadata


def _required(kind: type[TypeEngine] | TypeEngine, *names: str) -> list[Column]:
    return [Column(name, kind, nullable=False) for name in names]


def _owner(name: str, table: Table) -> Column:
    return Column(name, table.c.id.type, ForeignKey(table.c.id, ondelete="CASCADE"), nullable=False)


def _fact_columns() -> list[Column]:
    return [
        *_required(BigInteger, "head_id", "relation_id", "tail_id", "revision"),
        *_required(Integer, "mentions"),
        *_required(Boolean, "extracted"),
    ]


graphs = Table(
    "graphs",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    *_required(Uuid, "token"),
    *_required(BigInteger, "revision", "clusters_revision"),
    Column("text_model", Text),
    Column("active_model_id", BigInteger),
    *_required(DateTime(timezone=True), "created_at"),
)

phrases = Table(
    "phrases",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    *_required(Integer, "graph_id"),
    Column("ingest_id", BigInteger),
    *_required(Boolean, "known", "kept_apart"),
    *_required(Text, "kind", "key", "text"),
    Index("phrases_graph", "graph_id", "id"),
    Index("phrases_key", "key", postgresql_using="hash"),
    Index("phrases_text", "text", postgresql_using="hash"),
    Index("phrases_kept_apart", "graph_id", postgresql_where=text("kept_apart")),
)

facts = Table(
    "facts",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    *_required(Integer, "graph_id"),
    *_fact_columns(),
    Index("facts_triple", "head_id", "relation_id", "tail_id", unique=True),
    Index("facts_relation", "relation_id"),
    Index("facts_tail", "tail_id"),
    Index("facts_graph", "graph_id", "revision"),
)

withdrawn_facts = Table(
    "withdrawn_facts",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    _owner("graph_id", graphs),
    *_fact_columns(),
)

ingests = Table(
    "ingests",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _owner("graph_id", graphs),
    *_required(DateTime(timezone=True), "ingested_at"),
    *_required(BigInteger, "added", "duplicates", "rejected"),
    Column("clusters", JSONB(none_as_null=True)),
    Index("ingests_graph", "graph_id"),
)

files = Table(
    "files",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _owner("ingest_id", ingests),
    *_required(Integer, "graph_id"),
    *_required(Text, "name", "location", "format"),
    Index("files_ingest", "ingest_id"),
)

sources = Table(
    "sources",
    metadata,
    *_required(BigInteger, "id", "file_id", "fact_id", "line"),
    Column("confidence", Double),
    *_required(Text, "head", "relation", "tail"),
    Column("sentence", Text),
    Column("context", Text),
    Column("document", Text),
    PrimaryKeyConstraint("file_id", "id"),
    Index("sources_fact", "fact_id", "line"),
)

held_out = Table(
    "held_out",
    metadata,
    Column("id", BigInteger, primary_key=True),
    *_required(BigInteger, "ingest_id", "head_id", "relation_id", "tail_id"),
    *_required(Integer, "graph_id"),
    *_required(Text, "split", "head", "relation", "tail"),
    Index("held_out_graph", "graph_id", "split"),
)

repeats = Table(
    "repeats",
    metadata,
    _owner("file_id", files),
    *_required(BigInteger, "first_id", "last_id"),
    PrimaryKeyConstraint("file_id", "first_id"),
)

gold_clusters = Table(
    "gold_clusters",
    metadata,
    *_required(BigInteger, "ingest_id", "phrase_id"),
    *_required(Integer, "graph_id", "label"),
    PrimaryKeyConstraint("graph_id", "phrase_id", "label"),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _owner("graph_id", graphs),
    *_required(Text, "head_key", "relation_key", "tail_key", "head", "relation", "tail", "verdict"),
    *_required(DateTime(timezone=True), "reviewed_at"),
    Index("verdicts_graph", "graph_id", "verdict"),
    Index("verdicts_head", "head_key", postgresql_using="hash"),
)

rejections = Table(
    "rejections",
    metadata,
    _owner("verdict_id", verdicts),
    *_required(Integer, "graph_id"),
    *_required(Text, "head_key", "relation_key", "tail_key"),
    Index("rejections_verdict", "verdict_id"),
    Index("rejections_head", "head_key", postgresql_using="hash"),
)
