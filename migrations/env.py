"""Runs migrations in one transaction: cekfa's own, or for `alembic`, a new one on cekfa's database."""

import os
from logging.config import fileConfig

from alembic import context
from alembic.util import CommandError
from sqlalchemy import Connection

from cekfa.core.errors import CekfaError
from cekfa.store import migrate
from cekfa.store.database import Database


def run(connection: Connection) -> None:
    migrate.prepare(connection)
    context.configure(connection=connection, version_table_schema=migrate.PRIVATE_SCHEMA)
    context.run_migrations()


if context.is_offline_mode():
    raise CommandError("The migrations look at the server as they run, so --sql is not available.")
if connection := context.config.attributes.get("connection"):
    run(connection)
else:
    fileConfig(context.config.config_file_name)
    try:
        with Database(os.environ.get("CEKFA_DATABASE_URL") or None).transaction() as connection:
            run(connection)
    except CekfaError as error:
        raise CommandError(str(error)) from error
