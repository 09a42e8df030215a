"""docs/sql.md, and what else needs a trained graph."""

import csv
import re
from pathlib import Path

import psycopg
import pytest

import cekfa

CHECKOUT = Path(__file__).parents[2]
PAGE = (CHECKOUT / "docs/sql.md").read_text()


def blocks(heading):
    section = re.search(rf"\n#+ {re.escape(heading)}\n(.*?)(?=\n#|\Z)", PAGE, re.DOTALL)[1]
    return re.findall(r"```sql\n(.*?)```", section, re.DOTALL)


@pytest.fixture(scope="module")
def url(new_database):
    return new_database()


@pytest.fixture(scope="module")
def example(url):
    with cekfa.open(url) as graph:
        graph.ingest(CHECKOUT / "examples/graph.tsv")
        graph.complete(CHECKOUT / "examples/queries.tsv")
        yield graph


def test_the_page_lists_every_view_and_column(graph):
    listed = dict(re.findall(r"^\| `(\w+)` \|.*\| `(.*)` \|$", PAGE, re.MULTILINE))
    actual = graph.sql("""
        SELECT table_name, string_agg(column_name, ', ' ORDER BY ordinal_position)
        FROM information_schema.columns WHERE table_schema = 'cekfa' AND column_name <> 'graph' GROUP BY 1
    """)
    assert listed == dict(actual.rows)


def test_confident_new_facts(example):
    [query] = blocks("Confident new facts")
    confidences = [row["confidence"] for row in example.sql(query)]
    assert confidences == sorted(confidences, reverse=True)
    assert min(confidences) >= 0.6 - 1e-9


def test_evidence_leads_to_the_line_of_the_file(example):
    [query] = blocks("A prediction's evidence and its sources")
    lines = (CHECKOUT / "examples/graph.tsv").read_text().splitlines()
    rows = example.sql(query)
    assert len(rows) > 0
    for row in rows:
        assert lines[row["line"] - 1].split("\t") == [row["head"], row["relation"], row["tail"]]


def test_facts_by_canonical_phrase(example):
    example.clusters.merge("bill gates", "william henry gates iii")
    of_one_phrase, merged = (example.sql(query) for query in blocks("Facts by canonical phrase"))
    assert {row["head"] for row in of_one_phrase} >= {"bill gates", "william henry gates iii"}
    assert len({row["canonical"] for row in of_one_phrase}) == 1
    assert len(merged) == 20


def test_nearest_phrases_agree_with_similar(example):
    [query] = blocks("Nearest phrases")
    similar = example.similar("is the founder of", relations=True, top=6)
    expected = [match.phrase for match in similar if match.phrase != "is the founder of"]
    assert [row["phrase"] for row in example.sql(query)] == expected[:5]


def test_the_models_quality(example):
    [query] = blocks("The active model's quality")
    [row] = example.sql(query)
    assert row["mrr"] == example.status().model.metrics["mrr"] > 0


def test_the_analyst_can_run_every_recipe_and_change_nothing(example, url):
    *recipes, grants = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
    with psycopg.connect(url) as connection, connection.transaction(force_rollback=True):
        connection.execute(grants.partition("-- For the commands")[0])
        connection.execute("SET LOCAL ROLE analyst")
        for recipe in recipes:
            assert connection.execute(recipe).description
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("DELETE FROM cekfa_private.facts")


def test_predictions_are_exported(example, url, run_cli):
    rows = list(
        csv.DictReader(run_cli("export", "predictions", "--format", "csv", "--db", url).stdout.splitlines())
    )
    assert len(rows) == example.sql("SELECT count(*) FROM cekfa.predicted_facts").rows[0][0] > 0
    assert [row["rank"] for row in rows[:3]] == ["1", "2", "3"]
    none = run_cli("export", "predictions", "--min-confidence", "1.1", "--format", "jsonl", "--db", url)
    assert (none.status, none.stdout) == (0, "")


def test_a_snapshot_is_exported(example, url, run_cli, tmp_path):
    from cekfa.core.snapshot_file import load_snapshot

    assert run_cli("export", "--snapshot", tmp_path / "graph", "--preset", "default", "--db", url).status == 0
    assert len(load_snapshot(tmp_path / "graph").facts) == example.status().facts


def test_status_says_how_far_the_model_is_behind(example, url, run_cli):
    assert "it has learned every fact" in run_cli("status", "--db", url).stdout
    batch = example.ingest([("ada", "wrote", "notes"), ("ada", "knew", "babbage")])
    status = example.status()
    assert (status.behind.facts_added, status.behind.facts_removed) == (2, 0)
    assert status.stale_predictions == status.predictions > 0
    assert "train --update" in status.next_step
    example.ingests.undo(batch.ingest_id)
    wrote = {"head": "bill gates", "relation": "wrote", "tail": "the road ahead"}
    example.review.reject(**wrote)
    assert "0 facts added and 1 removed" in run_cli("status", "--db", url).stdout
    example.review.clear(**wrote)
