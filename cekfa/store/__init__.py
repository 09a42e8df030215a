"""PostgreSQL: the server, the schema and every query. The caller owns the transaction."""
