"""Clusters and their sources. `migrations/sql/0001_clusters.sql` explains each table."""

from sqlalchemy import REAL, BigInteger, Boolean, Column, DateTime, Identity, Index, Integer, Table, Text

from cekfa.store.tables import metadata

cluster_runs = Table(
    "cluster_runs",
    metadata,
    Column("graph_id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
)

found_links = Table(
    "found_links",
    metadata,
    Column("graph_id", Integer, primary_key=True),
    Column("phrase_id", BigInteger, primary_key=True),
    Column("other_id", BigInteger, primary_key=True),
    Column("strength", REAL, nullable=False),
    Column("reason", Text, nullable=False),
)

supplied_clusters = Table(
    "supplied_clusters",
    metadata,
    Column("graph_id", Integer, nullable=False),
    Column("ingest_id", BigInteger),
    Column("kind", Text, nullable=False),
    Column("label", Integer, nullable=False),
    Column("place", Integer, nullable=False),
    Column("phrase_id", BigInteger, nullable=False),
    Column("set_aside", Boolean, nullable=False),
    Index("supplied_clusters_graph", "graph_id"),
)

cluster_rules = Table(
    "cluster_rules",
    metadata,
    Column("id", BigInteger, Identity(always=True), primary_key=True),
    Column("graph_id", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("phrase_key", Text, nullable=False),
    Column("other_key", Text, nullable=False),
    Column("made_at", DateTime(timezone=True), nullable=False),
    Index("cluster_rules_graph", "graph_id"),
)

memberships = Table(
    "memberships",
    metadata,
    Column("phrase_id", BigInteger, primary_key=True, autoincrement=False),
    Column("graph_id", Integer, nullable=False),
    Column("cluster_id", BigInteger, nullable=False),
    Column("canonical_id", BigInteger, nullable=False),
    Column("joined_id", BigInteger),
    Column("reason", Text),
    Index("memberships_cluster", "graph_id", "cluster_id"),
)
