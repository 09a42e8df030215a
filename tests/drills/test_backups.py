"""`db backup` and `db restore`."""

import pytest
from drill_tools import EXAMPLE, FOUNDER, contents, count, failure, query, write_triples

import cekfa
from cekfa.store import vector_search


def test_a_restored_database_is_the_same_and_answers_the_same(
    trained_source, trained_backup, new_database, run_cli
):
    target = new_database(empty=True)
    assert run_cli("db", "restore", trained_backup, "--db", target, "--json").json["graphs"] == ["default"]
    assert contents(target) == contents(trained_source)
    assert all(contents(target).values())
    answers = [
        run_cli("predict", *FOUNDER, "--no-save", "--json", "--db", url).json
        for url in (trained_source, target)
    ]
    assert answers[0]["predictions"] == answers[1]["predictions"] != []


def test_a_restored_database_takes_new_facts(trained, cli, tmp_path):
    before = count(trained, "facts")
    assert cli("ingest", write_triples(tmp_path / "more.tsv", range(50)), "--json").json["added"] == 50
    assert query(trained, "SELECT count(DISTINCT fact_id) FROM cekfa.facts") == [(before + 50,)]


def test_a_restore_overwrites_only_when_told_to(cli, graph, database_url, tmp_path):
    graph.ingest([("a\\.", "holds\\n", "\\N")])
    saved = contents(database_url)
    graph.db.backup(backup := tmp_path / "-odd name's.dump")
    cli("ingest", EXAMPLE, "--graph", "later")
    current = contents(database_url)
    for answer in ("", "n\n", "\n"):
        assert cli("db", "restore", backup, stdin=answer).status == 1
    with pytest.raises(cekfa.DatabaseError, match="already holds graphs"):
        graph.db.restore(backup)
    assert contents(database_url) == current
    assert cli("db", "restore", backup, stdin="y\n").status == 0
    assert contents(database_url) == saved


def test_a_restore_keeps_what_people_built_on_the_views(cli, database_url, tmp_path):
    cli("ingest", EXAMPLE)
    cli("db", "backup", backup := tmp_path / "b.dump")
    query(database_url, "CREATE VIEW public.mine AS TABLE cekfa.facts; CREATE TABLE public.notes AS SELECT 7")
    assert cli("db", "restore", backup, "--yes").status == 0
    assert query(database_url, "SELECT count(*) FROM public.mine") == [(count(database_url, "facts"),)]
    assert query(database_url, "TABLE public.notes") == [(7,)]


def test_a_restore_rebuilds_vector_indexes(cli, database_url, trained_backup, monkeypatch):
    indexes = "SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%USING hnsw%'"
    with monkeypatch.context() as patch:
        patch.setattr(vector_search, "INDEX_FROM", 10)
        assert cli("db", "restore", trained_backup).status == 0
    assert query(database_url, indexes) == [(2,)]
    assert cli("db", "restore", trained_backup, "--yes").status == 0
    assert query(database_url, indexes) == [(0,)]


@pytest.mark.parametrize("damage", ["not an archive", "cut early", "cut late", "overwritten"])
def test_a_damaged_backup_changes_nothing(damage, cli, graph, database_url, trained_backup, tmp_path):
    whole = trained_backup.read_bytes()
    middle = len(whole) // 2
    damaged = {
        "not an archive": EXAMPLE.read_bytes(),
        "cut early": whole[:1000],
        "cut late": whole[:-200],
        "overwritten": whole[:middle] + bytes(64) + whole[middle + 64 :],
    }
    (path := tmp_path / "damaged.dump").write_bytes(damaged[damage])
    graph.ingest([("ada", "wrote", "notes")])
    before = contents(database_url)
    outcome = cli("db", "restore", path, "--yes")
    assert outcome.status == 1
    assert str(path) in failure(outcome.stderr)
    assert contents(database_url) == before
    assert graph.ingest([("ada", "knew", "babbage")]).added == 1


def test_a_backup_is_private_and_replaces_a_file_only_when_told_to(cli, tmp_path):
    (path := tmp_path / "b.dump").write_text("precious")
    assert cli("db", "backup", path).status == 1
    assert path.read_text() == "precious"
    assert cli("db", "backup", path, "--yes").status == 0
    assert path.read_bytes().startswith(b"PGDMP")
    assert path.stat().st_mode & 0o077 == 0
    assert list(tmp_path.iterdir()) == [path]


def test_a_local_backup_ignores_settings_meant_for_other_servers(run_process, new_database, tmp_path):
    elsewhere = {"PGHOSTADDR": "not an address", "PGOPTIONS": "-c no_such_setting=1"}
    outcome = run_process("db", "backup", tmp_path / "local.dump", env=elsewhere)
    assert outcome.status == 0, outcome.stderr
    assert (tmp_path / "local.dump").read_bytes().startswith(b"PGDMP")


@pytest.mark.parametrize("name", ["missing", "."])
def test_a_backup_that_cannot_be_read_is_an_input_error(graph, tmp_path, name):
    with pytest.raises(cekfa.InputError, match="Cannot read"):
        graph.db.restore(tmp_path / name)
