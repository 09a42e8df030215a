"""Homes and servers that a drill may break, and a trained graph to start from."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import drill_tools
import psycopg
import pytest
from drill_tools import EXAMPLE, FOUNDER, TRAIN, wait_until

from cekfa import Progress
from cekfa.store.server import LocalServer
from cekfa.store.server_account import ensure_account
from cekfa.store.server_install import install


@pytest.fixture
def open_folder():
    """A folder that other accounts may enter, unlike tmp_path."""
    folder = Path(tempfile.mkdtemp(prefix="cekfa-drill-", dir="/tmp"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def use_home(open_folder, monkeypatch):
    """`use_home(path)` makes commands use a local server there, which is stopped afterwards."""
    monkeypatch.delenv("CEKFA_DATABASE_URL", raising=False)
    with ExitStack() as servers:

        def use(path):
            monkeypatch.setenv("CEKFA_HOME", str(path))
            servers.callback(LocalServer(path, Progress()).stop)
            return path

        yield use


@pytest.fixture
def own_home(use_home, open_folder):
    """A CEKFA_HOME that does not exist yet."""
    return use_home(open_folder / "home")


@pytest.fixture
def launch():
    """Starts commands, and ends any that a failed drill leaves behind."""
    commands = []

    def start(*arguments, **options):
        commands.append(drill_tools.launch(*arguments, **options))
        return commands[-1]

    yield start
    for command in commands:
        if command.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)
            command.communicate()


@pytest.fixture(scope="session")
def trained_source(new_database, run_cli):
    """The URL of the example graph, with a model, stored predictions and a verdict. Leave it as it is."""
    url = new_database()
    verdict = ("--head", "bill gates", "--relation", "lives in", "--tail", "washington")
    for command in (("ingest", EXAMPLE), ("review", "accept", *verdict), TRAIN, ("predict", *FOUNDER)):
        outcome = run_cli(*command, "--db", url)
        assert outcome.status == 0, outcome.stderr
    return url


@pytest.fixture(scope="session")
def trained_backup(trained_source, run_cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("backup") / "trained.dump"
    assert run_cli("db", "backup", path, "--db", trained_source, "--json").json["graphs"] == ["default"]
    return path


@pytest.fixture
def trained(cli, database_url, trained_backup):
    """The URL of a copy of `trained_source`, which commands use."""
    assert cli("db", "restore", trained_backup).status == 0
    return database_url


@pytest.fixture(scope="session")
def start_server():
    """`start_server(packages)` gives the superuser's URL of a server like a user's own: TCP and passwords."""
    account = ensure_account(Progress())
    with ExitStack() as cleanup:

        def start(*packages):
            folder = Path(
                cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cekfa-drill-", dir="/tmp"))
            )
            folder.chmod(0o755)
            programs = install(folder / "postgresql", Progress(), packages)
            account.make_private_folder(data := folder / "data")
            secret = os.urandom(12).hex()
            options = account.process_options() | {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            account.make_private_folder(folder / "secret")
            (password := folder / "secret/password").write_text(secret)
            password.chmod(0o644)
            settings = ["--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"]
            subprocess.run(
                [programs / "initdb", *settings, "--pwfile", password, data], check=True, **options
            )
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
            listening = ["-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
            server = cleanup.enter_context(
                subprocess.Popen([programs / "postgres", "-D", data, *listening], **options)
            )
            cleanup.callback(server.send_signal, signal.SIGQUIT)
            url = f"postgresql://postgres:{secret}@127.0.0.1:{port}/postgres"
            wait_until(lambda: psycopg.pq.PGconn.ping(url.encode()) == psycopg.pq.Ping.OK, server)
            return url

        yield start
