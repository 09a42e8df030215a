"""Fixtures: one real server for the whole run, and a new database for each test that wants one."""

import io
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

import cekfa
from cekfa.cli.app import run
from cekfa.store.database import Database


@dataclass(frozen=True)
class Outcome:
    """How a command ended."""

    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture(scope="session", autouse=True)
def home():
    """The run's CEKFA_HOME. No test sees the developer's own database or graph."""
    # Not under pytest's folders: they are closed to the account that runs the server for root.
    path = Path(tempfile.mkdtemp(prefix="cekfa-tests-", dir="/tmp"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CEKFA_HOME", str(path))
        for name in ("CEKFA_DATABASE_URL", "CEKFA_GRAPH", "CEKFA_TOKEN", "CEKFA_DEBUG"):
            patch.delenv(name, raising=False)
        yield path
    Database(None, home=path).local_server.stop()
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def new_database(home):
    """`new_database()` gives the URL of a new database; with `empty=True`, one with no schema yet."""
    template = Database(None, home=home)
    with template.read():
        url = template.address().url
    template.close()
    numbers = itertools.count()

    def create(*, empty=False):
        name = f"test_{next(numbers)}"
        administrator.execute(f"CREATE DATABASE {name} TEMPLATE {'template0' if empty else 'migrated'}")
        return url.replace("/cekfa?", f"/{name}?")

    with psycopg.connect(url, dbname="postgres", autocommit=True) as administrator:
        administrator.execute("ALTER SYSTEM SET fsync = off")  # the drills crash servers of their own
        administrator.execute("SELECT pg_reload_conf()")
        administrator.execute("CREATE DATABASE migrated TEMPLATE cekfa")
        yield create


@pytest.fixture
def database_url(new_database, monkeypatch):
    """A new database, which `cekfa.open()` and the commands use for the length of the test."""
    url = new_database()
    monkeypatch.setenv("CEKFA_DATABASE_URL", url)
    yield url
    # Now, while its files are only in memory: deleting them from the disk later is far slower.
    with psycopg.connect(url, dbname="postgres", autocommit=True) as administrator:
        administrator.execute(f"DROP DATABASE {conninfo_to_dict(url)['dbname']} WITH (FORCE)")


@pytest.fixture
def graph(database_url):
    """The empty default graph of `database_url`."""
    with cekfa.open() as opened:
        yield opened


@pytest.fixture(scope="session")
def run_cli():
    """`run_cli("status", "--db", url, stdin="")` runs a command in this process, and gives an Outcome."""

    def call(*arguments, stdin=""):
        given = stdin.encode() if isinstance(stdin, str) else stdin
        stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(stdout), redirect_stderr(stderr):
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(given)), "utf-8"))
            status = run([str(argument) for argument in arguments])
        return Outcome(status, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode())

    return call


@pytest.fixture(scope="session")
def run_process():
    """`run_process("status", stdin="", env={...})` runs a command as a process, and gives an Outcome."""

    def call(*arguments, stdin="", env=None):
        done = subprocess.run(
            [sys.executable, "-m", "cekfa", *map(str, arguments)],
            input=stdin,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=900,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    return call


@pytest.fixture
def cli(run_cli, database_url):
    """`run_cli` on a new database, the same one as `graph`."""
    return run_cli


@pytest.fixture
def process(run_process, database_url):
    """`run_process` on a new database, the same one as `graph`."""
    return run_process


@pytest.fixture(scope="session")
def data():
    """The folder of benchmarks and extractor output."""
    folder = os.environ.get("CEKFA_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CEKFA_DATA does not name the folder of benchmark data")
    return Path(folder).resolve()
