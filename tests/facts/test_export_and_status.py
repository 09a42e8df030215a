import csv
import stat
import subprocess
import sys

import pytest

import cekfa
from cekfa.core.files import replacing

FACTS = [("Zoë", 'said "hi", to', "null"), ("=1+1", "is", "1998"), ("a\\b", "is", "<c>")]


@pytest.fixture
def loaded(graph):
    graph.ingest(FACTS)
    with cekfa.open(graph="other") as other:
        other.ingest([("not", "of", "this graph")])


@pytest.mark.usefixtures("loaded")
class TestExport:
    def test_json_lines_read_back_to_the_same_facts(self, cli, graph, tmp_path):
        path = tmp_path / "facts.jsonl"
        assert cli("export", "--output", path, "--json").json["rows"] == 3
        cli("ingest", path, "--graph", "copy")
        copied = graph.sql("SELECT head, relation, tail FROM facts WHERE graph = 'copy' ORDER BY fact_id")
        assert list(copied.rows) == FACTS

    @pytest.mark.parametrize(("format", "separator"), [("tsv", "\t"), ("csv", ",")])
    def test_tables_hold_no_formula(self, cli, format, separator):
        rows = list(csv.reader(cli("export", "--format", format).stdout.splitlines(), delimiter=separator))
        assert rows[:2] == [["head", "relation", "tail", "mentions", "origin"], [*FACTS[0], "1", "extracted"]]
        assert [row[0] for row in rows[2:]] == ["'=1+1", "a\\b"]

    def test_the_name_chooses_the_format_and_a_private_file_stays_private(self, graph, tmp_path):
        path = tmp_path / "facts.NT"
        path.touch(mode=0o600)
        assert graph.export(path).format == "nt"
        assert [line.count("<urn:") for line in path.read_text().splitlines()] == [3, 3, 3]
        assert stat.S_IMODE(path.stat().st_mode) == 0o600

    @pytest.mark.parametrize(
        ("options", "status"),
        [
            (["--graph", "missing"], 1),
            (["--format", "xml"], 2),
            (["rules"], 2),
            (["--min-confidence", "1"], 2),
        ],
    )
    def test_a_failure_leaves_the_old_file(self, cli, tmp_path, options, status):
        path = tmp_path / "facts.tsv"
        path.write_text("old")
        assert cli("export", "-o", path, *options).status == status
        assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_interrupted_write_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "facts.tsv") as stream:
        stream.write("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_status_on_an_empty_database(run_cli, new_database):
    status = run_cli("status", "--db", new_database(empty=True), "--json").json
    assert (status["facts"], status["model"]) == (0, None)
    assert "cekfa ingest" in status["next_step"]


def test_status_counts_one_graph(cli, loaded):
    status = cli("status", "--json").json
    assert [status[key] for key in ("facts", "nouns", "relations", "ingests")] == [3, 6, 2, 1]
    assert status["other_graphs"] == ["other"]
    assert "cekfa train" in cli("status").stdout


def test_facts_and_sources_are_limited_and_keep_to_their_graph(graph, loaded):
    graph.ingest([("a\\b", "is", "<c>", 1, sentence) for sentence in ("One.", "Two.")])
    [fact] = graph.facts("IS", limit=1)
    assert (fact.head, fact.mentions) == ("a\\b", 2)
    assert [source.sentence for source in graph.sources([fact.fact_id], limit=2)] == ["One.", "Two."]
    assert graph.facts("this graph") == graph.facts("\0") == []
    assert (
        graph.sources(row["fact_id"] for row in graph.sql("SELECT * FROM facts WHERE graph = 'other'")) == []
    )


def test_loading_and_reading_import_no_heavy_library(database_url, write):
    script = f"""
import sys
from cekfa.cli.app import run
assert run(["ingest", {str(write("a.tsv", "a|is|b"))!r}]) == run(["status"]) == run(["sql", "SELECT 1"]) == 0
assert not {{"torch", "numpy", "alembic"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
