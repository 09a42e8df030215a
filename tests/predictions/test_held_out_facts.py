"""Test facts and gold clusters reach `evaluate`, and nothing else."""

import json

import numpy as np
import pytest
import safetensors.numpy

import cekfa
from cekfa.core.settings import Settings

TEST_FACTS = [
    ("paul allen", "started", "microsoft"),
    ("ada lovelace", "was born in", "london"),
    ("bill gates", "holidays in", "paris"),
]
OTHER_TEST_FACTS = [(f"a visitor number {n}", f"aimed {n} times at", "seattle") for n in range(40)]


def test_other_test_facts_and_gold_clusters_give_the_same_snapshot_and_model(
    database_url, benchmark_folder, quick, tmp_path
):
    snapshots, tensors, descriptions = [], [], []
    for name, test, gold in (("one", TEST_FACTS, []), ("two", OTHER_TEST_FACTS, [["paris", "seattle"]])):
        with cekfa.open(graph=name) as graph:
            graph.ingest(benchmark_folder(name, test, gold))
            graph.train(config=quick)
            graph.evaluate()
            graph.train(config=quick)
            graph.models.export(tmp_path / "model")
            snapshots.append(graph._snapshot(Settings()))
        tensors.append(safetensors.numpy.load_file(tmp_path / "model"))
        description = json.loads(tensors[-1].pop("description").tobytes())
        del description["report"]["seconds"], tensors[-1]["checksum"]  # which covers the seconds
        descriptions.append(description)

    one, two = snapshots
    np.testing.assert_equal((one.facts, one.valid), (two.facts, two.valid))
    for kind in ("noun", "relation"):
        np.testing.assert_equal(*(vars(each.vocabulary(kind)) | {"ids": None} for each in snapshots))
    assert len(one.nouns) > one.nouns.known
    assert len(tensors[0]) > 5
    np.testing.assert_equal(*tensors)
    assert descriptions[0] == descriptions[1]


def test_only_evaluate_embeds_the_phrases_of_test_facts_and_they_are_never_offered(
    graph, benchmark_folder, quick
):
    graph.ingest(benchmark_folder("benchmark", TEST_FACTS))
    embedded = """
        SELECT FROM cekfa_private.embeddings JOIN cekfa_private.phrases ON id = phrase_id
        WHERE text = 'ada lovelace'
    """
    graph.train(config=quick)
    assert len(graph.sql(embedded).rows) == 0

    evaluation = graph.evaluate()

    assert (evaluation.split, evaluation.queries) == ("test", 6)
    assert len(graph.sql(embedded).rows) == 1
    assert "ada lovelace" not in [near.phrase for near in graph.similar("ada lovelace", top=1000)]
    heads = graph.predict(tail="london", relation="was born in", top=1000).predictions
    assert "ada lovelace" not in [found.head for found in heads]


def test_facts_that_the_model_has_seen_are_not_scored_but_the_benchmarks_own_overlap_is(
    graph, benchmark_folder, example_facts, quick
):
    graph.ingest(benchmark_folder("benchmark", [*TEST_FACTS, example_facts[1]]))
    graph.train(config=quick)
    assert graph.evaluate().queries == 8

    leak = graph.ingest([TEST_FACTS[0]])
    graph.review.accept(**dict(zip(("head", "relation", "tail"), TEST_FACTS[1], strict=True)))
    assert graph.evaluate().queries == 4
    graph.train(config=quick)
    graph.ingests.undo(leak.ingest_id)

    assert graph.evaluate().queries == 4
    assert graph.evaluate(split="valid").queries == 2 * len(example_facts[::10])


def test_gold_clusters_label_the_nouns_and_a_noun_without_one_stands_alone(graph, benchmark_folder):
    from cekfa.store.graphs import require_graph
    from cekfa.store.snapshots import read_held_out, read_snapshot

    graph.ingest(benchmark_folder("benchmark", TEST_FACTS, [["paris", "seattle", "ada lovelace"]]))
    graph.ingest([("a later noun", "is beside", "another")])
    with graph._database.read() as connection:
        row = require_graph(connection, graph.name)
        snapshot = read_snapshot(connection, row, ("valid", "test"))
        held_out, _ = read_held_out(connection, row.id, snapshot, "test")

    nouns, relations = snapshot.nouns.texts, snapshot.relations.texts
    assert [(nouns[h], relations[r], nouns[t]) for h, r, t in held_out.facts] == TEST_FACTS
    moved = np.flatnonzero(held_out.clusters != np.arange(len(nouns)))
    assert {nouns[at]: nouns[held_out.clusters[at]] for at in moved} == {
        "seattle": "paris",
        "ada lovelace": "paris",
    }


def test_with_no_splits_evaluate_shows_the_figures_from_training(trained, run_cli, tmp_path):
    outcome = run_cli("evaluate", "--json", "--report", tmp_path / "report.html")

    assert outcome.json["split"] == "held-out"
    assert outcome.json["mrr"] == pytest.approx(trained.models.get().metrics["mrr"])
    assert {"queries", "mr", "hits@1", "hits@3", "hits@10"} <= set(outcome.json)
    assert "stored at training" in outcome.stderr
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert "held out during training" in run_cli("evaluate").stdout
