"""Things go wrong in the middle of a command. Committed data stays whole, and the next command works."""

import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from drill_tools import (
    EXAMPLE,
    FOUNDER,
    TRAIN,
    contents,
    count,
    ddl_held,
    fails,
    failure,
    kill_server,
    query,
    succeeds,
    wait_until,
    waiting,
    write_triples,
    writes_held,
)

from cekfa.store.database import Database

pytestmark = pytest.mark.slow
FAULTS = ("kill the client", "kill the server", "Ctrl-C")


@pytest.fixture
def url(own_home, run_cli, trained_backup):
    """A trained graph on a server of its own, with the settings that users have."""
    assert run_cli("db", "restore", trained_backup).status == 0
    return run_cli("db", "url").stdout.strip()


@pytest.fixture
def offline():
    """An environment in which every download is refused, by a port of ours that nothing listens on."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        names = {"http_proxy": proxy, "https_proxy": proxy, "all_proxy": proxy, "no_proxy": ""}
        yield names | {name.upper(): value for name, value in names.items()}


@pytest.fixture
def small_disk(open_folder):
    (disk := open_folder / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=700m,mode=755", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, *, leaving):
    with (ballast := disk / "ballast").open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free - leaving)
    return ballast


def strike(fault, command, home):
    if fault == "kill the client":
        command.kill()
        command.communicate()
    elif fault == "kill the server":
        kill_server(home)
        assert "run the command again" in fails(command)
    else:
        os.killpg(command.pid, signal.SIGINT)
        _, stderr = command.communicate(timeout=60)
        assert command.returncode == 130
        assert "Interrupted" in stderr and "Traceback" not in stderr


def answers(run_cli):
    predictions = run_cli("predict", *FOUNDER, "--no-save", "--json").json["predictions"]
    assert predictions
    return predictions


@pytest.mark.parametrize("fault", FAULTS)
def test_during_ingest(fault, url, own_home, run_cli, launch, tmp_path):
    before, answered, facts = contents(url), answers(run_cli), count(url, "facts")
    file = write_triples(tmp_path / "more.tsv", range(5000))
    with writes_held(url, "sources"):
        command = launch("ingest", file)
        wait_until(lambda: waiting(url), command)
        strike(fault, command, own_home)
    assert answers(run_cli) == answered
    assert contents(url) == before
    assert run_cli("ingest", file, "--json").json["added"] == 5000
    assert count(url, "facts") == facts + 5000


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("table", ["model_chunks", "predictions"], ids=["storing", "activating"])
def test_during_train(table, fault, url, own_home, run_cli, launch):
    views = ("facts", "predicted_facts", "evidence")
    active = "SELECT model_id FROM cekfa.models WHERE active"
    before, model, answered = contents(url, views), query(url, active), answers(run_cli)
    with writes_held(url, table):
        command = launch(*TRAIN, "--seed", "7")
        wait_until(lambda: waiting(url), command)
        strike(fault, command, own_home)
    assert answers(run_cli) == answered
    assert (contents(url, views), query(url, active)) == (before, model)
    for (model_id,) in query(url, "SELECT model_id FROM cekfa.models ORDER BY active"):
        assert run_cli("models", "use", model_id).status == 0  # whatever is listed is whole
    assert run_cli(*TRAIN).status == 0
    assert query(url, active) != model and count(url, "predicted_facts") > 0


def test_a_kill_while_the_model_learns(url, run_cli, launch):
    before, answered = contents(url), answers(run_cli)
    command = launch(*TRAIN, "--seed", "7")
    assert any(line.startswith("Training") for line in command.stderr)
    command.kill()
    assert (contents(url), answers(run_cli)) == (before, answered)
    assert run_cli(*TRAIN, "--seed", "7", "--resume").status == 0


@pytest.mark.parametrize("fault", FAULTS)
def test_during_complete(fault, url, own_home, run_cli, launch):
    before, answered, stored = contents(url), answers(run_cli), count(url, "predicted_facts")
    with writes_held(url, "evidence"):
        command = launch("complete", "--limit", "40", "--top", "3")
        wait_until(lambda: waiting(url), command)
        strike(fault, command, own_home)
    assert answers(run_cli) == answered
    assert contents(url) == before
    assert run_cli("complete", "--limit", "40", "--top", "3").status == 0
    assert count(url, "predicted_facts") > stored
    assert query(url, "SELECT 1 FROM cekfa.predicted_facts GROUP BY query_id, rank HAVING count(*) > 1") == []


@pytest.mark.parametrize("fault", FAULTS)
def test_during_migration(fault, own_home, run_cli, launch):
    url = Database(None).address().url
    with ddl_held(url, "CREATE VIEW"):  # some tables are made by then
        command = launch("ingest", EXAMPLE)
        wait_until(lambda: waiting(url), command)
        strike(fault, command, own_home)
    assert Database(None).address().url == url
    assert query(url, "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'cekfa%'") == []
    assert run_cli("ingest", EXAMPLE, "--json").json["added"] == count(url, "facts") > 0


@pytest.mark.parametrize("fault", FAULTS)
def test_during_restore(fault, url, own_home, run_cli, launch, trained_backup, tmp_path):
    run_cli("ingest", write_triples(tmp_path / "more.tsv", range(50)))
    before = contents(url)
    with ddl_held(url, "CREATE INDEX"):  # the rows are in by then
        command = launch("db", "restore", trained_backup, "--yes")
        wait_until(lambda: waiting(url), command)
        strike(fault, command, own_home)
    assert run_cli("status").status == 0
    assert contents(url) == before


@pytest.mark.parametrize("ending", ["kill all", "kill the client", "Ctrl-C"])
@pytest.mark.parametrize("sign", ["postgresql-*/lib/*", "data.new/PG_VERSION"], ids=["install", "initdb"])
def test_during_the_first_run(sign, ending, own_home, run_cli, launch):
    command = launch("ingest", EXAMPLE)
    wait_until(lambda: any((own_home / "server").glob(sign)), command)
    if ending == "kill all":
        os.killpg(command.pid, signal.SIGKILL)
    else:
        strike(ending, command, own_home)
    assert run_cli("ingest", EXAMPLE, "--json").json["added"] > 0


def test_a_full_disk_during_ingest(small_disk, use_home, run_cli, trained_backup, tmp_path):
    use_home(small_disk / "home")
    run_cli("db", "restore", trained_backup)
    url = run_cli("db", "url").stdout.strip()
    before, answered = contents(url), answers(run_cli)
    ballast = fill(small_disk, leaving=2 << 20)
    file = write_triples(tmp_path / "more.tsv", range(60_000))
    assert "is full" in failure(run_cli("ingest", file).stderr)
    ballast.unlink()
    assert answers(run_cli) == answered
    assert contents(url) == before
    assert run_cli("ingest", file, "--json").json["added"] == 60_000


def test_a_full_disk_during_train(small_disk, use_home, run_cli, trained_backup):
    use_home(small_disk / "home")
    run_cli("db", "restore", trained_backup)
    url = run_cli("db", "url").stdout.strip()
    before, answered = contents(url), answers(run_cli)
    ballast = fill(small_disk, leaving=64 << 10)
    assert "space" in failure(run_cli(*TRAIN, "--seed", "7").stderr)
    ballast.unlink()
    assert answers(run_cli) == answered
    assert contents(url) == before
    assert run_cli(*TRAIN, "--seed", "7").status == 0


def test_a_full_disk_during_backup(small_disk, trained, cli):
    (earlier := small_disk / "b.dump").write_text("the last good backup")
    ballast = fill(small_disk, leaving=64 << 10)
    assert "No space left" in failure(cli("db", "backup", earlier, "--yes").stderr)
    assert earlier.read_text() == "the last good backup"
    assert set(small_disk.iterdir()) == {earlier, ballast}


@pytest.mark.parametrize("megabytes", [10, 190], ids=["install", "initdb"])
def test_a_full_disk_during_the_first_run(megabytes, small_disk, use_home, run_cli):
    use_home(small_disk / "home")
    ballast = fill(small_disk, leaving=megabytes << 20)
    assert "is full" in failure(run_cli("ingest", EXAMPLE).stderr)
    ballast.unlink()
    assert run_cli("ingest", EXAMPLE, "--json").json["added"] > 0


def test_no_network_for_the_server(own_home, offline, launch, tmp_path):
    message = fails(launch("ingest", EXAMPLE, env=offline | {"XDG_CACHE_HOME": str(tmp_path)}))
    assert "Check the network" in message and "--db" in message
    succeeds(launch("ingest", EXAMPLE))
    succeeds(launch("db", "stop"))
    succeeds(launch("status", env=offline | {"XDG_CACHE_HOME": str(tmp_path)}))


def test_no_network_for_the_text_model(cli, database_url, offline, launch, tmp_path):
    added = cli("ingest", EXAMPLE, "--json").json["added"]
    message = fails(launch("predict", *FOUNDER, env=offline | {"HF_HUB_CACHE": str(tmp_path)}))
    assert "all-MiniLM-L6-v2" in message and "connection" in message
    assert (count(database_url, "facts"), count(database_url, "models")) == (added, 0)
    assert cli("similar", "microsoft").status == 0


def test_no_network_is_needed_once_everything_is_downloaded(trained, offline, launch):
    assert succeeds(launch("predict", "--head", "a stranger", "--relation", "dreamt up", env=offline))


def test_a_damaged_text_model(trained, launch, tmp_path):
    from huggingface_hub.constants import HF_HUB_CACHE

    name = "models--sentence-transformers--all-MiniLM-L6-v2"
    copy = shutil.copytree(Path(HF_HUB_CACHE) / name, tmp_path / name, symlinks=True)
    os.truncate(next(copy.glob("snapshots/*/model.safetensors")), 1 << 20)
    question = ("predict", "--head", "a stranger", "--relation", "dreamt up")
    command = launch(*question, env={"HF_HUB_CACHE": str(tmp_path)})
    _, stderr = command.communicate()
    if command.returncode:  # it may also fetch the model again by itself
        assert str(tmp_path) in failure(stderr)
        shutil.rmtree(copy)
        succeeds(launch(*question, env={"HF_HUB_CACHE": str(tmp_path)}))


def test_a_damaged_cache_is_replaced(url, own_home, run_cli):
    answered = answers(run_cli)
    cached = [path for path in (own_home / "cache").rglob("*") if path.is_file()]
    assert cached
    for damage in (
        lambda data: data[: len(data) // 2],
        lambda data: data[:-999] + bytes(999),
        lambda data: b"",
    ):
        for path in cached:
            path.write_bytes(damage(path.read_bytes()))
        assert answers(run_cli) == answered


def test_a_damaged_model_file_is_refused(trained, cli, tmp_path):
    before, answered = contents(trained), answers(cli)
    path = tmp_path / "model.safetensors"
    assert cli("models", "export", "1", path).status == 0
    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + b"\x01" * 64 + whole[middle + 64 :]):
        path.write_bytes(damaged)
        assert "model" in failure(cli("models", "import", path).stderr)
    assert (contents(trained), answers(cli)) == (before, answered)


def test_a_model_damaged_in_the_database_is_named(url, own_home, run_cli):
    query(url, "UPDATE cekfa_private.model_chunks SET data = overlay(data PLACING 'oops' FROM 9000)")
    assert "cekfa train" in failure(run_cli("predict", *FOUNDER).stderr)
    assert run_cli(*TRAIN).status == 0
    assert answers(run_cli)
