"""What the drills share: stopping a command at a chosen step, and seeing what a database holds."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

CHECKOUT = Path(__file__).parents[2]
EXAMPLE = CHECKOUT / "examples" / "graph.tsv"
RELEASES = Path(__file__).resolve().with_name("releases")
SMALL_MODEL = Path(__file__).resolve().with_name("small_model.toml")
TRAIN = ("train", "--config", SMALL_MODEL)
FOUNDER = ("--head", "bill gates", "--relation", "is the founder of")
VIEWS = ("facts", "sources", "phrases", "clusters", "verdicts", "models", "predicted_facts", "evidence")


def query(url, statement, *parameters):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None


def count(url, view):
    return query(url, f"SELECT count(*) FROM cekfa.{view}")[0][0]


def contents(url, views=VIEWS):
    """Every row that a user can see."""
    return {view: query(url, f"SELECT row::text FROM cekfa.{view} AS row ORDER BY 1") for view in views}


def write_triples(path, numbers):
    path.write_text("".join(f"firm {n}\tsupplies\tshop {n % 97}\n" for n in numbers))
    return path


def wait_until(condition, *commands):
    """Fails if one of the commands ends first."""
    deadline = time.monotonic() + 600
    while not condition():
        for command in commands:
            assert command.poll() is None, f"it ended too soon: {command.communicate()}"
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def waiting(url):
    """How many connections to the database are waiting for a lock."""
    statement = "SELECT wait_event_type FROM pg_stat_activity WHERE datname = current_database()"
    return query(url, statement).count(("Lock",))


@contextmanager
def held(url, statement):
    """Takes a lock, so that a command stops in the middle of its transaction, where it needs that lock."""
    connection = psycopg.connect(url)
    try:
        connection.execute(statement)
        yield
    finally:
        connection.close()


def writes_held(url, table):
    return held(url, f"LOCK TABLE cekfa_private.{table} IN SHARE MODE")


def ddl_held(url, tag):
    """Stops a command at its first statement of this kind."""
    query(
        url,
        f"""
        CREATE FUNCTION pause() RETURNS event_trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock(1); END';
        CREATE EVENT TRIGGER pause ON ddl_command_end WHEN TAG IN ('{tag}') EXECUTE FUNCTION pause();
        """,
    )
    return held(url, "SELECT pg_advisory_lock(1)")


def launch(*arguments, env=None):
    """Starts a command, in a process group of its own as a shell would."""
    return subprocess.Popen(
        [sys.executable, "-m", "cekfa", *map(str, arguments)],
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )


def succeeds(command):
    stdout, stderr = command.communicate(timeout=900)
    assert command.returncode == 0, stderr
    return stdout


def failure(stderr):
    """The message, which must be one or two lines with no traceback."""
    assert "Traceback" not in stderr and "Unexpected" not in stderr, stderr
    message = stderr[stderr.index("Error: ") :]
    assert len(message.splitlines()) <= 2, stderr
    return message


def fails(command):
    _, stderr = command.communicate(timeout=900)
    assert command.returncode == 1, stderr
    return failure(stderr)


def server_process(home):
    return psutil.Process(int((home / "server/data/postmaster.pid").read_text().split()[0]))


def kill_server(home):
    """What a power cut does to the server of a drill's own home."""
    server = server_process(home)
    server.suspend()
    for process in (*server.children(), server):
        with suppress(psutil.NoSuchProcess):
            process.kill()
