"""Graphs, facts and their sources, clusters, models and predictions."""

from pathlib import Path

from alembic import op

revision = "0001"
down_revision = None

_SQL = Path(__file__).parents[1] / "sql"


def upgrade() -> None:
    connection = op.get_bind()
    for part in ("facts", "clusters", "predictions"):
        script = (_SQL / f"0001_{part}.sql").read_text(encoding="utf-8")
        connection.exec_driver_sql(script, execution_options={"no_parameters": True})
