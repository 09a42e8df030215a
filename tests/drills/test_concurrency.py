"""Commands that run at the same time. None deadlocks, and no row is doubled or lost."""

import json

import pytest
from drill_tools import (
    EXAMPLE,
    FOUNDER,
    TRAIN,
    count,
    query,
    succeeds,
    wait_until,
    waiting,
    write_triples,
    writes_held,
)

pytestmark = pytest.mark.slow


def assert_consistent(url):
    checks = {
        "a fact twice": "SELECT 1 FROM cekfa.facts GROUP BY graph, head, relation, tail HAVING count(*) > 1",
        "a phrase twice": "SELECT 1 FROM cekfa.phrases GROUP BY graph, kind, phrase HAVING count(*) > 1",
        "a rank twice": "SELECT 1 FROM cekfa.predicted_facts GROUP BY query_id, rank HAVING count(*) > 1",
        "a fact with no source": (
            "SELECT fact_id FROM cekfa.facts WHERE origin = 'extracted' "
            "EXCEPT SELECT fact_id FROM cekfa.sources"
        ),
        "an answer that is no phrase": (
            "SELECT CASE direction WHEN 'tail' THEN tail ELSE head END FROM cekfa.predicted_facts "
            "EXCEPT SELECT phrase FROM cekfa.phrases"
        ),
        "lost evidence": "SELECT fact_id FROM cekfa_private.evidence EXCEPT SELECT fact_id FROM cekfa.facts",
        "a deadlock": "SELECT 1 FROM pg_stat_database WHERE datname = current_database() AND deadlocks > 0",
    }
    assert [fault for fault, statement in checks.items() if query(url, statement)] == []


def test_eight_first_commands_at_once(own_home, launch, run_cli, tmp_path):
    files = [write_triples(tmp_path / f"{n}.tsv", range(100 * n, 100 * n + 200)) for n in range(8)]
    commands = [launch("ingest", file, "--json") for file in files]
    assert sum(json.loads(succeeds(command))["added"] for command in commands) == 900
    url = run_cli("db", "url").stdout.strip()
    assert (count(url, "facts"), count(url, "sources")) == (900, 1600)
    assert_consistent(url)


def test_overlapping_ingests_in_opposite_orders(cli, database_url, launch, tmp_path):
    cli("ingest", write_triples(tmp_path / "first.tsv", range(10)))
    spans = (range(6000), range(8999, 2999, -1), range(6000))
    with writes_held(database_url, "sources"):
        files = [write_triples(tmp_path / f"{n}.tsv", span) for n, span in enumerate(spans)]
        commands = [launch("ingest", file, "--json") for file in files]
        wait_until(lambda: waiting(database_url) == len(commands), *commands)
    assert sum(json.loads(succeeds(command))["added"] for command in commands) == 8990
    assert count(database_url, "facts") == 9000
    assert_consistent(database_url)


def test_predict_and_ingest_during_train(trained, cli, launch, tmp_path):
    training = launch(*TRAIN, "--seed", "7")
    assert any(line.startswith("Training") for line in training.stderr)
    assert cli("ingest", write_triples(tmp_path / "more.tsv", range(20)), "--json").json["added"] == 20
    asked = {"bill gates"}
    while training.poll() is None:
        asked.add(head := f"founder {len(asked)}")
        assert cli("predict", "--head", head, "--relation", "started", "--json").json["predictions"]
    succeeds(training)
    assert len(asked) > 1
    assert query(trained, "SELECT DISTINCT model_id FROM cekfa.predicted_facts") == [(2,)]
    assert {head for (head,) in query(trained, "SELECT head FROM cekfa.predicted_facts")} == asked
    assert_consistent(trained)


def test_two_first_predictions_at_once(cli, database_url, launch):
    cli("ingest", EXAMPLE)
    for command in [launch("predict", *FOUNDER, "--json") for _ in range(2)]:
        assert json.loads(succeeds(command))["predictions"]
    assert query(database_url, "SELECT count(*) FROM cekfa.models WHERE active") == [(1,)]
    assert count(database_url, "predicted_facts") == 10
    assert_consistent(database_url)


@pytest.mark.parametrize("first", ["complete", "undo"])
def test_undo_during_complete(first, trained, cli, launch, tmp_path):
    facts = count(trained, "facts")
    ingest = cli("ingest", write_triples(tmp_path / "more.tsv", range(300)), "--json").json["ingest_id"]
    queries = tmp_path / "queries.tsv"
    queries.write_text("".join(f"firm {n}\tdelivers to\t?\nbill gates\tliked {n}\t?\n" for n in range(300)))
    cli("predict", *FOUNDER)  # embeds the new phrases, so that `complete` first waits where it stores answers
    steps = {"complete": ("complete", "--queries", queries), "undo": ("ingests", "undo", ingest, "--yes")}
    with writes_held(trained, "evidence"):
        commands = [launch(*steps.pop(first))]
        wait_until(lambda: waiting(trained) == 1, *commands)
        commands.append(launch(*steps.popitem()[1]))
        wait_until(lambda: waiting(trained) == 2, *commands)
    for command in commands:
        succeeds(command)
    assert count(trained, "facts") == facts
    assert query(trained, "SELECT 1 FROM cekfa.predicted_facts WHERE tail LIKE 'shop %'") == []
    assert_consistent(trained)


def test_a_backup_during_ingest_holds_none_of_it(trained, cli, launch, new_database, tmp_path):
    facts = count(trained, "facts")
    with writes_held(trained, "sources"):
        command = launch("ingest", write_triples(tmp_path / "more.tsv", range(300)))
        wait_until(lambda: waiting(trained), command)
        assert cli("db", "backup", tmp_path / "b.dump").status == 0
    succeeds(command)
    copy = new_database()
    assert cli("db", "restore", tmp_path / "b.dump", "--db", copy).status == 0
    assert (count(copy, "facts"), count(trained, "facts")) == (facts, facts + 300)
    assert_consistent(copy)
