from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

import cekfa

COUNTS = (
    "SELECT count(DISTINCT query_id), count(*), count(DISTINCT (query_id, rank)) FROM cekfa.predicted_facts"
)


class InterruptedAfterOneBatch(cekfa.Progress):
    @contextmanager
    def task(self, description, total=None):
        def advance(steps):
            if description == "Answering queries":
                raise KeyboardInterrupt

        yield advance


def test_a_file_of_queries_gets_the_answers_that_predict_gives(trained, sql, run_cli):
    queries = "bill gates\twrote\t?\nBill Gates\twrote\t?\n?\tbought\tdeepmind\nada lovelace\tlived in\t?\n"

    done = run_cli("complete", "--queries", "-", "--top", "3", "--json", stdin=queries).json

    assert (done["queries"], done["answered"], done["predictions"]) == (3, 3, 9)
    alone = trained.predict(tail="deepmind", relation="bought", top=3, save=False)
    assert sql("SELECT head, score FROM cekfa.predicted_facts WHERE direction = 'head' ORDER BY rank") == [
        (found.head, pytest.approx(found.score, abs=1e-3)) for found in alone.predictions
    ]


def test_a_bad_query_stores_nothing(trained, sql, run_cli):
    outcome = run_cli("complete", "--queries", "-", stdin="bill gates\twrote\t?\n?\twrote\t?\n")

    assert (outcome.status, "line 2" in outcome.stderr) == (1, True)
    with pytest.raises(cekfa.InputError):
        trained.complete([("bill gates", "wrote", None), ("a", "b", "c")])
    assert sql(COUNTS) == [(0, 0, 0)]


def test_proposals_are_relations_that_similar_phrases_have_and_this_one_lacks(trained, sql):
    done = trained.complete(limit=150, top=1)

    asked = sql("SELECT phrase, relation, direction FROM cekfa_private.queries")
    known = sql(
        "SELECT head, relation, 'tail' FROM cekfa.facts UNION SELECT tail, relation, 'head' FROM cekfa.facts"
    )
    assert done.queries == len(asked) == 150
    assert not set(asked) & set(known)
    assert ("taipei", "is a city in", "tail") in asked


def test_min_confidence_keeps_only_confident_answers(trained, sql):
    trained.complete(limit=40)
    confidences = sorted(confidence for (confidence,) in sql("SELECT confidence FROM cekfa.predicted_facts"))
    threshold = (confidences[-20] + confidences[-21]) / 2

    done = trained.complete(limit=40, min_confidence=threshold)

    assert done.predictions == 20
    assert sql("SELECT count(*) FROM cekfa.predicted_facts WHERE confidence < %s", threshold) == [(0,)]


def test_an_interrupted_run_continues_and_a_finished_one_is_left_alone(trained, sql):
    with cekfa.open(progress=InterruptedAfterOneBatch()) as graph, pytest.raises(KeyboardInterrupt):
        graph.complete(limit=100)
    [(finished, _, _)] = sql(COUNTS)
    assert 0 < finished < 100

    assert trained.complete(limit=100).answered == 100 - finished
    assert trained.complete(limit=100).answered == 0
    assert sql(COUNTS) == [(100, 1000, 1000)]
    trained.ingest([("bill gates", "started", "seattle")])
    assert trained.complete([("bill gates", "wrote", "?")]).answered == 1


def test_simultaneous_runs_share_the_queries(trained, sql):
    def complete(_):
        with cekfa.open() as graph:
            return graph.complete(limit=400, top=2).answered

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(complete, range(3))) == 400
    assert sql(COUNTS) == [(400, 800, 800)]


def test_a_query_whose_holder_dies_is_answered_by_another(trained, trained_url, sql):
    trained.complete(limit=50, top=1)
    holder = psycopg.connect(trained_url)
    holder.execute("SELECT FROM cekfa_private.queries ORDER BY id LIMIT 5 FOR NO KEY UPDATE")

    class EndsTheHolder(cekfa.Progress):
        answered = 0

        @contextmanager
        def task(self, description, total=None):
            def advance(steps):
                self.answered += steps
                if self.answered == 45:
                    holder.close()

            yield advance

    with cekfa.open(progress=EndsTheHolder()) as graph:
        assert graph.complete(limit=50, top=2).answered == 50
    assert holder.closed
    assert sql(COUNTS) == [(50, 100, 100)]
