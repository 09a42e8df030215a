import subprocess
import sys
import threading

import pytest

import cekfa

STORED = "SELECT model_id, stale, count(*) FROM cekfa.predicted_facts GROUP BY model_id, stale"


def test_predict_trains_first_on_twenty_facts_and_says_so(cli, graph, example_facts):
    graph.ingest(example_facts[:20])

    outcome = cli("predict", "--head", "paul allen", "--relation", "started", "--json")

    assert "no model yet" in outcome.stderr
    assert "microsoft" in [found["tail"] for found in outcome.json["predictions"][:3]]
    assert {found["confidence"] for found in outcome.json["predictions"]} == {None}
    assert [model.facts for model in graph.models.list()] == [20]
    with pytest.raises(cekfa.ModelError, match="too small"):
        graph.complete(min_confidence=0.5)


@pytest.mark.parametrize("count", [1, 150])
def test_a_graph_whose_phrases_occur_once_trains_and_completes(graph, quick, count):
    graph.ingest([(f"ship {n}", f"docked {n} times at", f"harbour {n}") for n in range(count)])

    trained = graph.train(config=quick, update=True)

    assert trained.facts == count
    assert graph.predict(head="ship 0", relation="sailed to").predictions
    assert graph.complete(limit=5).answered == min(5, 2 * count)


def test_training_reports_quality_beside_the_baseline_and_answers_the_stored_queries(
    trained, sql, run_cli, quick
):
    trained.predict(head="bill gates", relation="wrote", top=3)
    trained.predict(tail="somewhere unheard of", relation="was born in", top=5)
    trained.ingest([("bill gates", "co-founded", "terrapower")])

    outcome = run_cli("train", "--config", quick)

    assert "most frequent answer" in outcome.stdout
    [_, (model_id, active, facts, mrr)] = sql(
        "SELECT model_id, active, facts, metrics['mrr'] FROM cekfa.models ORDER BY model_id"
    )
    assert (active, facts) == (True, trained.status().facts)
    assert f"{mrr:.3f}" in outcome.stdout
    assert sql(STORED) == [(model_id, False, 8)]
    assert sql("SELECT count(*) FROM cekfa_private.predictions") == [(8,)]


def test_update_learns_the_new_facts_and_keeps_the_settings(trained, sql):
    before = trained.models.get()
    trained.ingest([("bill gates", "co-founded", "terrapower")])

    with pytest.raises(cekfa.UsageError, match="keeps the settings"):
        trained.train(update=True, scorer="transe")
    updated = trained.train(update=True)

    assert (updated.facts, updated.model_id) == (before.facts + 1, trained.models.get().model_id)
    assert sql("SELECT count(*), count(DISTINCT settings) FROM cekfa.models") == [(2, 1)]


def test_update_trains_in_full_when_a_learned_fact_is_gone(cli, graph, example_facts, quick):
    graph.ingest(example_facts[:20])
    wrong = graph.ingest([("bill gates", "co-founded", "apple")])
    graph.train(config=quick)
    graph.ingests.undo(wrong.ingest_id)
    graph.ingest([("bill gates", "co-founded", "terrapower")])

    outcome = cli("train", "--update")

    assert outcome.status == 0
    assert "Training in full" in outcome.stderr
    assert "last full training" not in outcome.stdout
    assert list(graph.sql("SELECT count(*), count(DISTINCT settings) FROM cekfa.models").rows[0]) == [2, 1]


def test_resume_continues_the_interrupted_training_even_after_another_has_run(
    trained, quick, monkeypatch, home
):
    monkeypatch.setattr("cekfa.learn.checkpoints._SECONDS_APART_AT_STAGE_END", 0)

    class Interrupts(cekfa.Progress):
        def note(self, message):
            if "re-ranker" in message:
                raise KeyboardInterrupt

    with cekfa.open(progress=Interrupts()) as graph, pytest.raises(KeyboardInterrupt):
        graph.train(config=quick, seed=7)
    assert len(trained.models.list()) == 1
    trained.train(config=quick, reranker="none")
    [folder] = (home / "checkpoints").glob(f"{trained._graph_row().token}-*")
    assert list(folder.glob("*.pt"))

    resumed = trained.train(resume=True)

    assert not folder.exists()
    uninterrupted = trained.train(config=quick, seed=7)
    assert resumed.quality == uninterrupted.quality


def test_readers_never_see_a_gap_while_models_are_switched(trained, sql, tmp_path):
    trained.complete(limit=30, top=2)
    first = trained.models.export(tmp_path / "model").model_id
    second = trained.models.import_(tmp_path / "model", activate=False).model_id
    seen, switched = set(), threading.Event()

    def read():
        while not switched.wait(0.002):
            seen.add(tuple(sql(STORED)))

    reader = threading.Thread(target=read)
    reader.start()
    try:
        for model_id in (second, first, second):
            trained.models.use(model_id)
    finally:
        switched.set()
        reader.join()

    assert seen == {((first, False, 60),), ((second, False, 60),)}


def test_a_model_moves_to_another_graph_and_only_an_inactive_one_is_deleted(
    trained, run_cli, example, tmp_path
):
    query = {"head": "bill gates", "relation": "wrote"}
    assert run_cli("models", "export", tmp_path / "model").status == 0
    with cekfa.open(graph="copy") as copy:
        copy.ingest(example)
        copy.canonicalize()
        first = run_cli("models", "import", tmp_path / "model", "--graph", "copy", "--json").json["model_id"]
        assert [(found.tail, found.score) for found in copy.predict(**query).predictions] == [
            (found.tail, pytest.approx(found.score)) for found in trained.predict(**query).predictions
        ]
        with pytest.raises(cekfa.CekfaError, match="is the active one"):
            copy.models.delete(first)
        with pytest.raises(cekfa.NotFoundError):
            trained.models.use(first)
        second = copy.models.import_(tmp_path / "model").model_id

        assert run_cli("models", "delete", first, "--graph", "copy").status == 1
        assert run_cli("models", "delete", first, "--graph", "copy", "--yes").status == 0
        assert [(model.model_id, model.active) for model in copy.models.list()] == [(second, True)]


def test_a_damaged_model_file_is_refused_and_changes_nothing(trained, run_cli, tmp_path):
    path = tmp_path / "model"
    trained.models.export(path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    holed = whole[:middle] + bytes(50_000) + whole[middle + 50_000 :]
    trained.export_snapshot(tmp_path / "snapshot")

    for data in (b"", whole[:-9], holed, (tmp_path / "snapshot").read_bytes()):
        path.write_bytes(data)
        outcome = run_cli("models", "import", path)
        assert (outcome.status, "Unexpected" in outcome.stderr) == (1, False), outcome.stderr
    assert len(trained.models.list()) == 1


def test_a_snapshot_trains_with_no_database_package_into_a_model_that_imports(trained, quick, tmp_path):
    snapshot, model = tmp_path / "snapshot", tmp_path / "model"
    trained.export_snapshot(snapshot)
    script = """
import sys
sys.modules.update(dict.fromkeys(["psycopg", "sqlalchemy", "pgvector", "alembic", "rattler", "transformers"]))
from cekfa.cli import main
main()
"""
    arguments = ["train", "--snapshot", snapshot, "--output", model, "--config", quick]

    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    imported = trained.models.import_(model)
    assert (imported.active, imported.facts) == (True, trained.status().facts)
    assert trained.predict(head="bill gates", relation="wrote").predictions


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("--snapshot", "a"), 2, "go together"),
        (("--snapshot", __file__, "--output", "unwritten"), 1, "not a whole cekfa snapshot"),
        (("--snapshot", __file__, "--output", "no/such/folder"), 1, "Cannot write"),
        (("--preset", "fast"), 2, "no preset"),
        (("--device", "abacus"), 2, "Unknown device"),
        ((), 1, "cekfa ingest"),
    ],
)
def test_training_that_cannot_work_says_why(cli, arguments, status, words):
    outcome = cli("train", *arguments)

    assert (outcome.status, words in outcome.stderr) == (status, True), outcome.stderr


def test_two_processes_under_torchrun_store_and_report_one_model(trained, quick):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]

    done = subprocess.run(
        [*launcher, "--nproc-per-node", "2", "-m", "cekfa", "train", "--config", quick],
        capture_output=True,
        text=True,
        timeout=600,
    )

    assert done.returncode == 0, done.stderr
    assert done.stdout.count("is now active") == 1
    assert [model.active for model in trained.models.list()] == [False, True]
