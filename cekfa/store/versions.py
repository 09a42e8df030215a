"""The versions of PostgreSQL and pgvector that cekfa works with."""

OLDEST_POSTGRESQL = 14
OLDEST_PGVECTOR = (0, 8)  # the first whose filtered index scans return as many rows as were asked for
LOCAL_POSTGRESQL = 18  # the local server's data folder belongs to this major version
