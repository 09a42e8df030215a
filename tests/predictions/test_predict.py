import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import cekfa
from cekfa.core.answers import Query

FOUNDER = {"head": "bill gates", "relation": "is the founder of"}


def tails(answer):
    return [prediction.tail for prediction in answer.predictions]


def test_the_command_prints_and_stores_the_same_predictions(trained, sql, run_cli):
    answer = run_cli("predict", "--head", "Bill  GATES", "--relation", "is the founder of", "--json").json

    assert answer["query"]["head"]["phrase"] == "bill gates"
    assert "breakthrough energy" in answer["known"]
    assert "microsoft" in [found["tail"] for found in answer["predictions"][:3]]
    columns = ("head", "relation", "tail", "rank", "score", "confidence", "new_link")
    assert sql(f"SELECT {', '.join(columns)} FROM cekfa.predicted_facts ORDER BY rank") == [
        tuple(found[column] for column in columns) for found in answer["predictions"]
    ]
    stored = sql("""
        SELECT p.rank, e.head, e.relation, e.tail
        FROM cekfa.predicted_facts AS p JOIN cekfa.evidence AS e USING (prediction_id)
    """)
    assert stored
    assert sorted(stored) == sorted(
        (found["rank"], fact["head"], fact["relation"], fact["tail"])
        for found in answer["predictions"]
        for fact in found["evidence"]
    )


def test_heads_are_predicted_for_a_tail(trained, sql):
    answer = trained.predict(tail="microsoft", relation="started", top=3)

    assert sql("SELECT head, tail, direction FROM cekfa.predicted_facts ORDER BY rank") == [
        (found.head, "microsoft", "head") for found in answer.predictions
    ]
    assert "paul allen" in [found.head for found in answer.predictions]


def test_asking_again_replaces_the_answer_and_no_save_stores_nothing(trained, sql):
    trained.predict(**FOUNDER)
    trained.predict(head="BILL GATES", relation="is the founder of", top=4)
    trained.predict(head="paul allen", relation="wrote", save=False)

    assert sql("SELECT head, rank FROM cekfa.predicted_facts ORDER BY rank") == [
        ("bill gates", rank) for rank in (1, 2, 3, 4)
    ]


def test_unseen_phrases_are_stored_as_text_and_never_join_the_graph(trained, sql):
    head = "Ann'; DROP TABLE facts; -- %s :top " + "".join(chr(0x4E00 + 7 * number) for number in range(1500))
    phrases = sql("SELECT count(*) FROM cekfa.phrases")

    answer = trained.predict(head=head, relation="came into the world in")

    assert answer.query.head.phrase is None
    assert "was born in" in [near.phrase for near in answer.query.relation.similar]
    assert sql("SELECT count(*) FROM cekfa.predicted_facts WHERE head = %s", head) == [(10,)]
    assert sql("SELECT count(*) FROM cekfa.phrases") == phrases


def test_pgvector_and_the_search_in_memory_give_the_same_answers(trained):
    served = trained._predictions.current()
    for query in (Query("william gates", "set up"), Query("the netherlands", "is a town in", "head")):
        through_database = served.answer_one(trained._database, query, 10, ())
        [in_memory] = served.predictor.answer([query], top=10)

        assert [near.phrase for near in through_database.query.relation.similar] == [
            near.phrase for near in in_memory.query.relation.similar
        ]
        assert [(found.head, found.tail, found.score) for found in through_database.predictions] == [
            (found.head, found.tail, pytest.approx(found.score, abs=1e-3)) for found in in_memory.predictions
        ]


def test_new_facts_count_at_once_with_their_attribution(trained, tmp_path):
    trained.predict(**FOUNDER)
    batch = tmp_path / "batch.tsv"
    batch.write_text("head\trelation\ttail\tcontext\nbill gates\tco-founded\tterrapower\ta reporter said\n")
    with cekfa.open() as other:
        other.ingest(batch)

    [found] = [found for found in trained.predict(**FOUNDER).predictions if found.tail == "terrapower"]

    assert not found.new_link
    assert ("co-founded", "a reporter said") in [(fact.relation, fact.context) for fact in found.evidence]
    assert trained.predict(tail="terrapower", relation="co-founded").known == ("bill gates",)


def test_an_open_graph_follows_verdicts_and_clusters(trained):
    first, second, third, *_ = tails(trained.predict(**FOUNDER))
    with cekfa.open() as other:
        other.review.reject(**FOUNDER, tail=first)
        assert first not in tails(trained.predict(**FOUNDER))
        other.clusters.merge(second, third)

    assert len({second, third} & set(tails(trained.predict(**FOUNDER)))) == 1


def test_threads_share_a_graph_while_it_changes(trained, sql):
    def ask(number):
        if number == 5:
            trained.ingest([("bill gates", "started", "terrapower")])
        return trained.predict(head=("bill gates", "paul allen")[number % 2], relation="bought")

    with ThreadPoolExecutor(6) as pool:
        assert all(len(answer.predictions) == 10 for answer in pool.map(ask, range(24)))
    assert sql("SELECT count(*), count(DISTINCT (head, rank)) FROM cekfa.predicted_facts") == [(20, 20)]


def test_a_read_only_role_predicts_from_phrases_that_nobody_has_embedded(trained, trained_url, sql, run_cli):
    trained.ingest([("bill gates", "co-founded", "terrapower")])
    sql("CREATE ROLE predicting_reader IN ROLE pg_read_all_data")
    sql(f"ALTER DATABASE {sql('SELECT current_database()')[0][0]} SET role = predicting_reader")
    query = ("--head", "bill gates", "--relation", "is the founder of", "--json")

    answer = run_cli("predict", *query, "--no-save").json
    near = run_cli("similar", "terra power", "--json").json
    refused = run_cli("predict", *query)

    assert "terrapower" in [found["tail"] for found in answer["predictions"]]
    assert near[0]["phrase"] == "terrapower"
    assert (refused.status, "--no-save" in refused.stderr) == (1, True)
    assert sql("SELECT phrase FROM cekfa.phrases WHERE embedding IS NULL") == [("terrapower",)]


def test_the_table_shows_answers_with_their_evidence(trained, run_cli):
    shown = run_cli("predict", "--head", "bill gates", "--relation", "is the founder of").stdout
    nonsense = run_cli("predict", "--head", "qzx vlorp", "--relation", "frobnicates wug").stdout

    assert "Already known: breakthrough energy" in shown
    assert "| microsoft" in shown
    assert "little evidence" not in shown
    assert '"qzx vlorp" is not in the graph' in nonsense
    assert "little evidence" in nonsense


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("--head", "a", "--tail", "b"),
        ("--head", "  "),
        ("--head", "a" * 2001),
        ("--head", "caf\udce9"),
        ("--head", "a", "--top", "0"),
        ("--head", "a", "--top", "1001"),
    ],
)
def test_a_senseless_query_is_wrong_usage(cli, arguments):
    outcome = cli("predict", "--relation", "likes", *arguments)

    assert (outcome.status, outcome.stdout) == (2, "")


def test_predict_needs_no_transformers_and_similar_needs_no_torch(trained):
    script = """
import sys, cekfa
with cekfa.open() as graph:
    graph.similar("bill gates")
    print("torch" in sys.modules)
    graph.predict(head="bill gates", relation="dreamt up")
    print("transformers" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert done.stdout.split() == ["False", "False"], done.stderr
