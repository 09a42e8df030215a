"""A server that somebody else runs: TCP, passwords, no superuser."""

import itertools
import re
import shutil
import subprocess
from dataclasses import dataclass
from urllib.parse import quote

import pytest
from drill_tools import CHECKOUT, EXAMPLE, FOUNDER, TRAIN, contents, count, failure, query

PASSWORD = "qu@rtz%zz:/j\\ade"
NEWEST = ("postgresql 18.*", "pgvector")
OLDEST = ("postgresql 17.*", "pgvector ==0.8.0")
_numbers = itertools.count()


@dataclass(frozen=True)
class Hosted:
    name: str  # of the database, and of its owner
    administrator: str
    place: str

    def url(self, role=None, password=PASSWORD):
        return f"postgresql://{role or self.name}:{quote(password, safe='')}@{self.place}"


def host_database(server):
    name = f"team_{next(_numbers)}"
    query(server, f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'")
    query(server, f"CREATE DATABASE {name} OWNER {name}")
    administrator = server.removesuffix("postgres") + name
    return Hosted(name, administrator, administrator.partition("@")[2])


@pytest.fixture(scope="module", params=[NEWEST, pytest.param(OLDEST, marks=pytest.mark.slow)], ids=" ".join)
def server(request, start_server):
    return start_server(*request.param)


@pytest.fixture
def hosted(server):
    return host_database(server)


@pytest.fixture
def run(run_cli):
    """Runs a command, and checks that it shows no part of the password."""

    def call(*arguments):
        outcome = run_cli(*arguments)
        assert not re.search("rtz|j.{1,3}ade", outcome.stdout + outcome.stderr)
        return outcome

    return call


def follow_advice(outcome, hosted):
    assert outcome.status == 1
    query(hosted.administrator, failure(outcome.stderr).rpartition(f"{hosted.name}: ")[2])


def test_the_sql_printed_for_a_missing_extension_is_all_that_is_needed(hosted, run):
    outcome = run("ingest", EXAMPLE, "--db", hosted.url())
    assert "CREATE EXTENSION vector;" in outcome.stderr
    assert query(hosted.url(), "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'cekfa%'") == []
    follow_advice(outcome, hosted)
    assert run("ingest", EXAMPLE, "--db", hosted.url(), "--json").json["added"] == count(
        hosted.url(), "facts"
    )


def test_an_ordinary_owner_does_everything_and_other_tables_stay_untouched(hosted, run, tmp_path):
    url = hosted.url()
    query(
        hosted.administrator,
        'CREATE SCHEMA "Our Extensions"; CREATE EXTENSION vector SCHEMA "Our Extensions"',
    )
    follow_advice(run("status", "--db", url), hosted)
    theirs = ("facts", "graphs", "alembic_version")
    for table in theirs:
        query(url, f"CREATE TABLE public.{table} AS SELECT 'theirs' AS version_num")
    for command in (
        ("ingest", EXAMPLE),
        TRAIN,
        ("predict", *FOUNDER),
        ("similar", "microsoft"),
        ("complete", "--limit", "5"),
        ("db", "backup", tmp_path / "b.dump"),
        ("ingests", "undo", "1", "--yes"),
        ("graphs", "delete", "default", "--yes"),
        ("db", "restore", tmp_path / "b.dump"),
    ):
        outcome = run(*command, "--db", url)
        assert outcome.status == 0, outcome.stderr
    assert count(url, "predicted_facts") > 0
    assert all(query(url, f"TABLE public.{table}") == [("theirs",)] for table in theirs)
    assert len(query(url, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'")) == len(theirs)


def test_a_password_works_pasted_or_encoded_and_is_never_shown(hosted, run):
    query(hosted.administrator, "CREATE EXTENSION vector")
    pasted = f"postgres://{hosted.name}:{PASSWORD}@{hosted.place}"
    for url in (hosted.url(), pasted):
        assert run("sql", "SELECT current_user AS name", "--db", url, "--json").json == [
            {"name": hosted.name}
        ]
        assert run("status", "--db", url).status == 0
    assert "password authentication failed" in failure(
        run("status", "--db", hosted.url(password="rtz@%")).stderr
    )
    printed = run("db", "url", "--db", pasted).stdout.strip()
    assert query(printed, "SELECT current_user") == [(hosted.name,)]
    if shutil.which("psql"):
        assert subprocess.check_output(["psql", printed, "-XAtwc", "SELECT 1"]) == b"1\n"


def test_the_documented_read_only_role_reads_and_predicts(hosted, run, trained_source, trained_backup):
    query(hosted.administrator, "CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions")
    query(hosted.administrator, "GRANT USAGE ON SCHEMA extensions TO PUBLIC")
    assert run("db", "restore", trained_backup, "--db", hosted.url()).status == 0
    section = (CHECKOUT / "docs/sql.md").read_text().partition("A read-only analyst role")[2]
    grants = re.search(r"```sql\n(.*?)```", section, re.DOTALL)[1]
    analyst = f"{hosted.name}_analyst"
    query(hosted.administrator, re.sub(r"\banalyst\b", analyst, grants))
    query(hosted.administrator, f"ALTER ROLE {analyst} PASSWORD '{PASSWORD}'")
    url = hosted.url(analyst)
    before = contents(url)
    assert before == contents(trained_source)
    for question in (FOUNDER, ("--head", "a stranger", "--relation", "dreamt up")):
        assert run("predict", *question, "--no-save", "--db", url, "--json").json["predictions"]
    assert run("status", "--db", url).status == 0
    for command in (("predict", *FOUNDER), ("ingest", EXAMPLE), ("graphs", "delete", "default", "--yes")):
        assert "read-only" in failure(run(*command, "--db", url).stderr)
    assert contents(url) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("packages", "cause"),
    [
        (["postgresql 17.*"], "does not have pgvector"),
        (["postgresql 16.*", "pgvector ==0.7.4"], "0.7.4 is too old"),
    ],
)
def test_a_server_without_a_recent_pgvector_is_refused_untouched(packages, cause, start_server, run):
    server = start_server(*packages)
    assert cause in failure(run("ingest", EXAMPLE, "--db", server).stderr)
    assert query(server, "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'cekfa%'") == []
