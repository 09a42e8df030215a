"""Migrations, and databases from other releases."""

import importlib
import os
import pkgutil
import shutil
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from drill_tools import CHECKOUT, EXAMPLE, FOUNDER, contents, count, failure, query

from cekfa.store import migrate, tables
from cekfa.store.database import Database


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Calling it adds a migration to those that cekfa knows, as installing a later release would."""

    def install():
        folder = shutil.copytree(migrate.MIGRATIONS, tmp_path / "100% migrations")
        (folder / "versions/9000_add_notes.py").write_text(
            f"from alembic import op\nrevision, down_revision = '9000', '{migrate.known_revisions()[-1]}'\n"
            "def upgrade(): op.execute('ALTER TABLE graphs ADD note text')\n"
        )
        monkeypatch.setattr(migrate, "MIGRATIONS", folder)

    return install


@pytest.mark.filterwarnings("ignore:Did not recognize type")
def test_the_migrations_make_the_declared_schema(database_url):
    for module in pkgutil.iter_modules(tables.__path__):
        importlib.import_module(f"{tables.__name__}.{module.name}")
    options = {
        "include_schemas": True,
        "include_name": lambda name, kind, parents: kind != "schema" or name == migrate.PRIVATE_SCHEMA,
        "version_table_schema": migrate.PRIVATE_SCHEMA,
    }
    database = Database(database_url)
    with database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata) == []
    database.close()
    assert len(tables.metadata.tables) > 10


def test_the_files_names_give_alembics_order():
    chain = [script.revision for script in ScriptDirectory(str(migrate.MIGRATIONS)).walk_revisions()]
    assert migrate.known_revisions() == chain[::-1]


def test_alembic_upgrades_from_the_checkout(new_database, run_cli):
    url = new_database(empty=True)
    environment = os.environ | {"CEKFA_DATABASE_URL": url}
    subprocess.run(
        [sys.executable, "-m", "alembic", "upgrade", "head"], cwd=CHECKOUT, env=environment, check=True
    )
    latest = migrate.known_revisions()[-1]
    assert run_cli("db", "upgrade", "--db", url, "--json").json == {"previous": latest, "current": latest}
    assert count(url, "facts") == 0


def test_a_database_from_a_newer_release_is_refused_untouched(cli, database_url, tmp_path):
    cli("ingest", EXAMPLE)
    cli("db", "backup", backup := tmp_path / "old.dump")
    query(database_url, "UPDATE cekfa_private.alembic_version SET version_num = '9000'")
    before = contents(database_url)
    for command in (
        ("status",),
        ("ingest", EXAMPLE, "--graph", "other"),
        ("predict", *FOUNDER),
        ("graphs", "delete", "default", "--yes"),
        ("db", "upgrade"),
        ("db", "restore", backup, "--yes"),
    ):
        outcome = cli(*command)
        assert outcome.status == 1
        assert "newer release" in failure(outcome.stderr)
    assert contents(database_url) == before
    assert query(database_url, "SELECT * FROM cekfa_private.alembic_version") == [("9000",)]


def test_an_older_database_is_backed_up_and_upgraded_on_request(cli, database_url, next_release, tmp_path):
    cli("ingest", EXAMPLE)
    before = contents(database_url)
    next_release()
    assert "cekfa db upgrade" in failure(cli("status").stderr)
    assert cli("db", "backup", tmp_path / "old.dump").status == 0
    assert cli("db", "upgrade", "--json").json["current"] == "9000"
    assert cli("status").status == 0
    assert contents(database_url) == before


def test_a_backup_from_an_older_release_is_upgraded_as_it_is_restored(
    cli, database_url, new_database, next_release, tmp_path
):
    cli("ingest", EXAMPLE)
    cli("db", "backup", backup := tmp_path / "old.dump")
    next_release()
    target = new_database(empty=True)
    assert cli("db", "restore", backup, "--db", target).status == 0
    assert contents(target) == contents(database_url)
    assert query(target, "SELECT name, note FROM cekfa_private.graphs") == [("default", None)]
    assert "new, empty database" in failure(cli("db", "restore", backup, "--db", target, "--yes").stderr)


def test_a_database_that_cannot_hold_unicode_is_refused(database_url, run_cli):
    query(
        database_url,
        "CREATE DATABASE latin ENCODING 'LATIN1' LOCALE_PROVIDER libc LOCALE 'C' TEMPLATE template0",
    )
    outcome = run_cli("status", "--db", f"{database_url}&dbname=latin")
    assert "ENCODING 'UTF8'" in failure(outcome.stderr)
