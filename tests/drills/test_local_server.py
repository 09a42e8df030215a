"""The private local server."""

import os
import shutil
import subprocess
import sys

import pytest
from drill_tools import EXAMPLE, count, failure, kill_server, query, server_process
from psycopg.conninfo import conninfo_to_dict

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}


def test_it_starts_on_demand_and_keeps_its_data_through_every_kind_of_stop(own_home, run_cli):
    assert run_cli("db", "stop", "--json").json == {"stopped": False}
    assert not own_home.exists()
    added = run_cli("ingest", EXAMPLE, "--json").json["added"]
    url = run_cli("db", "url").stdout.strip()
    assert query(url, "SELECT current_setting('fsync'), current_setting('listen_addresses')") == [("on", "")]

    def stop():
        assert run_cli("db", "stop", "--json").json == {"stopped": True}

    def kill_only_its_first_process():
        server_process(own_home).kill()

    def empty_tmp():
        shutil.rmtree(conninfo_to_dict(url)["host"])

    for end in (stop, lambda: kill_server(own_home), kill_only_its_first_process, empty_tmp):
        end()
        assert run_cli("db", "url").stdout.strip() == url
        assert count(url, "facts") == added


@pytest.mark.slow
def test_a_reused_process_id_is_neither_trusted_nor_signalled(own_home, run_cli):
    run_cli("db", "start")
    kill_server(own_home)
    record = own_home / "server/data/postmaster.pid"
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        record.write_text(f"{bystander.pid}\n" + record.read_text().partition("\n")[2])
        assert run_cli("db", "stop", "--json").json == {"stopped": False}
        assert run_cli("db", "start").status == 0
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


@pytest.mark.skipif(not shutil.which("psql"), reason="needs psql")
def test_psql_takes_the_url(cli):
    added = cli("ingest", EXAMPLE, "--json").json["added"]
    command = ["psql", cli("db", "url").stdout.strip(), "-XAtc", "SELECT count(*) FROM cekfa.facts"]
    assert subprocess.check_output(command, text=True) == f"{added}\n"


def test_settings_meant_for_other_servers_do_not_reach_it(run_process, new_database):
    elsewhere = {"PGHOST": "127.0.0.1", "PGHOSTADDR": "127.0.0.1", "PGPORT": "1", "PGDATABASE": "other"}
    outcome = run_process(
        "sql", "SELECT current_database() AS name", "--json", env=elsewhere | {"LC_ALL": "C"}
    )
    assert outcome.json == [{"name": "cekfa"}]


@as_root
def test_no_other_user_can_reach_it_or_its_files(home, database_url):
    for path in (conninfo_to_dict(database_url)["host"], home):
        assert subprocess.run(["test", "-x", path], **NOBODY).returncode == 1
    server = server_process(home)
    assert 0 not in (*server.uids(), *server.gids())


@as_root
def test_a_folder_that_blocks_the_servers_account_is_named_and_left_as_it_is(use_home, open_folder, run_cli):
    (closed := open_folder / "closed").mkdir(mode=0o700)
    use_home(closed / "deep/home")
    outcome = run_cli("status")
    assert outcome.status == 1
    assert f"may not enter {closed}." in failure(outcome.stderr)
    assert (closed.stat().st_mode & 0o777, closed.stat().st_gid) == (0o700, 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["my data, l'été", "deep/" * 30 + "home", "deeper/" * 50 + "home", 'a "$b"'])
def test_any_folder_can_be_the_home(name, use_home, open_folder, run_cli, monkeypatch):
    monkeypatch.setattr("cekfa.store.server.default_home", lambda: open_folder / "default")
    use_home(open_folder / name)
    assert run_cli("ingest", EXAMPLE, "--json").json["added"] > 0


@pytest.mark.slow
def test_a_moved_home_and_a_damaged_installation_are_mended(use_home, open_folder, run_cli):
    first = use_home(open_folder / "first")
    added = run_cli("ingest", EXAMPLE, "--json").json["added"]
    run_cli("db", "stop")
    second = use_home(first.rename(open_folder / "second"))
    assert count(run_cli("db", "url").stdout.strip(), "facts") == added
    run_cli("db", "stop")
    next(second.glob("server/postgresql-*/bin/postgres")).unlink()
    assert count(run_cli("db", "url").stdout.strip(), "facts") == added


@pytest.mark.slow
def test_a_server_that_cannot_start_says_why(own_home, run_cli):
    run_cli("db", "start")
    run_cli("db", "stop")
    (own_home / "server/data/postgresql.auto.conf").write_text("shared_buffers = lots\n")
    message = failure(run_cli("status").stderr)
    assert "configuration file" in message and "server.log" in message


def test_the_users_own_server_is_never_stopped(cli, database_url):
    assert cli("db", "stop").status == 2
    assert query(database_url, "SELECT 1") == [(1,)]
