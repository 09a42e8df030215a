"""What all commands share: help, exit status, output and progress."""

import json
import os
import pty
import re
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
import typer
from drill_tools import CHECKOUT, EXAMPLE, failure, succeeds

from cekfa.cli import output, progress
from cekfa.cli.app import app


def commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


COMMANDS = dict(commands(typer.main.get_command(app)))
SHARED_OPTIONS = {"--db", "--graph", "--json"}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_help_and_is_in_the_manual(name, run_cli):
    command = COMMANDS[name]
    assert command.help
    assert run_cli(*name.split(), "--help").stdout.startswith(f"Usage: cekfa {name}")
    manual = (CHECKOUT / "docs/commands.md").read_text()
    section = re.search(rf"^### `cekfa {name}[ `].*?(?=^#|\Z)", manual, re.MULTILINE | re.DOTALL)
    assert section, f"docs/commands.md lacks `cekfa {name}`"
    shown = [parameter for parameter in command.params if not parameter.hidden]
    assert all(parameter.help for parameter in shown)
    options = {option for parameter in shown for option in parameter.opts + parameter.secondary_opts}
    documented = set(re.findall(r"^\| `(--[\w-]+)", section[0], re.MULTILINE))
    assert documented <= options
    assert all(option in section[0] for option in options - SHARED_OPTIONS if option.startswith("--"))


@pytest.mark.parametrize(
    "arguments", [(), ("frobnicate",), ("db",), ("status", "--nope"), ("status", "--graph", "")]
)
def test_wrong_usage_exits_with_2_and_leaves_stdout_empty(arguments, run_cli):
    outcome = run_cli(*arguments)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert outcome.stderr


def test_a_url_in_the_wrong_place_does_not_show_its_password(cli):
    for arguments in (("status",), ("ingest",), ("db", "restore")):
        outcome = cli(*arguments, "postgresql://ann:hunter2@127.0.0.1/db")
        assert outcome.status != 0
        assert "hunter2" not in outcome.stdout + outcome.stderr


def test_an_unreachable_server_is_named_without_its_password(run_cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        outcome = run_cli("status", "--db", f"postgresql://ann:hun@ter2@{place}/db")
    assert outcome.status == 1
    assert f"ann@{place}/db: Connection refused" in failure(outcome.stderr)
    assert "ter2" not in outcome.stderr


def test_users_text_is_shown_and_not_obeyed(capsys):
    hostile = "[red]a\x1b[2J\x9b\u202e\nb"
    output.print_table(["phrase", "n"], [[hostile, 1], ["東京", 22]])
    assert capsys.readouterr().out.splitlines() == [
        "phrase                       n",
        "--------------------------  --",
        r"[red]a\x1b[2J\x9b\u202e\nb   1",
        "東京                        22",
    ]
    output.print_json([hostile, "東京"])
    printed = capsys.readouterr().out
    assert printed.rstrip("\n").isprintable()
    assert json.loads(printed) == [hostile, "東京"]


def test_plain_progress_is_sparse_and_estimates_the_time_left(capsys, monkeypatch):
    seconds = iter(range(1000))
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(seconds))
    with progress.Lines().task("Embedding", 50) as advance:
        for _ in range(50):
            advance(1)
    assert capsys.readouterr().err.splitlines() == [
        "Embedding",
        "Embedding: 40%, about 0:00:30 left",
        "Embedding: 80%, about 0:00:10 left",
    ]


def test_a_terminal_gets_bars_and_folded_tables():
    script = """if True:
        from cekfa.cli import output, progress
        with progress.terminal_progress().task("Training [bold]", 4) as advance:
            advance(2)
            __import__("time").sleep(0.6)
        output.print_table(["phrase", "n"], [["[red]" + "word " * 30 + "end", 1]])
    """
    reader, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "70"}
    with subprocess.Popen([sys.executable, "-c", script], stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while more := os.read(reader, 4096):
                shown += more
    os.close(reader)
    bars, _, table = re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode()).rpartition("phrase")
    assert "Training [bold]" in bars and "50%" in bars
    assert "[red]" in table and table.count("word") == 30 and "end" in table
    assert max(map(len, table.splitlines())) <= 70


def test_a_reader_that_leaves_early_is_no_error(database_url, launch):
    command = launch("sql", "SELECT generate_series(1, 50000)")
    command.stdout.readline()
    command.stdout.close()
    assert (command.stderr.read(), command.wait()) == ("", 0)


@pytest.mark.parametrize(
    ("arguments", "spared"),
    [
        (["--help"], ["sqlalchemy", "psycopg", "numpy", "torch"]),
        (["status"], ["alembic", "numpy", "torch"]),
        (["sql", "SELECT 1"], ["alembic", "numpy", "torch"]),
        (["ingest", EXAMPLE], ["alembic", "torch"]),
    ],
)
def test_quick_commands_import_nothing_heavy(arguments, spared, graph, launch):
    graph.ingest([("ada", "wrote", "notes")])
    command = launch(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\w+)$", command.communicate()[1], re.MULTILINE))
    assert command.returncode == 0 and "typer" in imported
    assert not imported.intersection(spared)


def test_the_checkout_runs_the_same_command(launch):
    shim = subprocess.run([sys.executable, CHECKOUT / "cli.py", "--version"], capture_output=True, text=True)
    assert shim.stdout == succeeds(launch("--version"))
    assert shim.stdout.startswith("cekfa 0.")
