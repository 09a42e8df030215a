"""What leaves cekfa.predicted_facts, and what makes it stale."""

import pytest

from cekfa.core.presets import load_settings

FOUNDER = {"head": "bill gates", "relation": "is the founder of"}


@pytest.fixture
def shown(sql):
    return lambda: set(sql("SELECT head, tail, direction FROM cekfa.predicted_facts"))


@pytest.fixture
def staleness(sql):
    return lambda: {stale for (stale,) in sql("SELECT stale FROM cekfa.predicted_facts")}


def test_a_fact_that_becomes_known_leaves_with_its_evidence_until_the_undo(trained, sql, shown, staleness):
    best = trained.predict(**FOUNDER).predictions[0]
    before, evidence = shown(), sql("SELECT count(*) FROM cekfa.evidence")[0][0]
    assert staleness() == {False}

    ingest = trained.ingest([(best.head, best.relation, best.tail)])

    assert shown() == before - {(best.head, best.tail, "tail")}
    assert sql("SELECT count(*) FROM cekfa.evidence") == [(evidence - len(best.evidence),)]
    assert staleness() == {True}
    trained.ingests.undo(ingest.ingest_id)
    assert shown() == before


def test_a_fact_is_known_under_a_nouns_alias_but_not_under_another_wording(trained, shown):
    trained.clusters.merge("bill gates", "william henry gates iii")
    trained.clusters.merge("is the founder of", "wrote", relations=True)
    first, second, *_ = trained.predict(**FOUNDER).predictions
    before = shown()

    trained.ingest(
        [("william henry gates iii", first.relation, first.tail), (second.head, "wrote", second.tail)]
    )

    assert before - shown() == {(first.head, first.tail, "tail")}
    again = {found.tail for found in trained.predict(**FOUNDER).predictions}
    assert (first.tail in again, second.tail in again) == (False, True)


def test_a_prediction_for_an_unseen_phrase_leaves_when_its_fact_arrives(trained, shown):
    best = trained.predict(head="Grace Hopper", relation="came from").predictions[0]

    trained.ingest([("grace hopper", "Came From", best.tail)])

    assert len(shown()) == 9
    assert ("Grace Hopper", best.tail, "tail") not in shown()


def test_a_rejection_holds_from_either_side_and_under_aliases(trained, shown):
    trained.clusters.merge("bill gates", "william henry gates iii")
    trained.clusters.merge("is the founder of", "wrote", relations=True)
    trained.clusters.merge("ikea", "seattle")
    [tail] = {found.tail for found in trained.predict(**FOUNDER, top=1000).predictions} & {"ikea", "seattle"}
    [alias] = {"ikea", "seattle"} - {tail}
    trained.predict(tail=tail, relation="is the founder of", top=1000)
    before = shown()
    verdict = {"head": "william henry gates iii", "relation": "wrote", "tail": alias}

    trained.review.reject(**verdict)

    assert sorted((tail, direction) for _, tail, direction in before - shown()) == [
        (tail, "head"),
        (tail, "tail"),
    ]
    trained.review.clear(**verdict)
    assert shown() == before


@pytest.mark.parametrize("leaves_by", ["rejection", "undo"])
def test_a_rejection_holds_under_the_aliases_of_phrases_that_leave(trained, shown, leaves_by):
    def offered():
        return {found.tail for found in trained.predict(**FOUNDER, top=1000, save=False).predictions}

    trained.predict(**FOUNDER, top=1000)
    before, verdict = shown(), {"head": "w. gates", "relation": "set up", "tail": "ikea ab"}
    assert "ikea" in offered()
    ingest = trained.ingest(
        [tuple(verdict.values()), *[("w. gates", "set up", "paris")] * (leaves_by == "undo")]
    )
    trained.clusters.merge("bill gates", "w. gates")
    trained.clusters.merge("ikea", "ikea ab")
    trained.clusters.merge("is the founder of", "set up", relations=True)

    trained.review.reject(**verdict)
    trained.review.reject(**verdict)
    if leaves_by == "undo":
        trained.ingests.undo(ingest.ingest_id)

    assert before - shown() == {("bill gates", "ikea", "tail")}
    assert "ikea" not in offered()
    trained.review.clear(**verdict)
    assert ("ikea" in offered()) == (leaves_by == "undo")  # or else it is a known fact again


def test_a_change_of_clusters_makes_predictions_stale_until_they_are_made_again(trained, staleness):
    trained.predict(**FOUNDER)

    trained.clusters.merge("paris", "tokyo")
    assert staleness() == {True}
    trained.models.use(trained.models.get().model_id)
    assert staleness() == {False}


def test_an_undone_phrase_leaves_for_good(trained, sql):
    ingest = trained.ingest([("bill gates", "co-founded", "terrapower")])
    trained.predict(**FOUNDER)
    trained.predict(head="terrapower", relation="is located in")
    mentions = "SELECT count(*) FROM cekfa.{} WHERE 'terrapower' IN (head, tail)"
    assert sql(mentions.format("predicted_facts")) == [(11,)]

    trained.ingests.undo(ingest.ingest_id)

    assert sql(mentions.format("predicted_facts")) == sql(mentions.format("evidence")) == [(0,)]
    trained.models.use(trained.models.get().model_id)
    assert sql("SELECT head, count(*) FROM cekfa.predicted_facts GROUP BY head") == [("bill gates", 10)]
    assert sql("SELECT count(*) FROM cekfa_private.embeddings") == sql("SELECT count(*) FROM cekfa.phrases")


def test_an_answer_stored_after_an_undo_keeps_no_undone_phrase(trained, shown):
    from cekfa.api.predicting import _save
    from cekfa.core.answers import Query

    ingest = trained.ingest([("bill gates", "co-founded", "terrapower")])
    query, served = Query("bill gates", "is the founder of"), trained._predictions.current()
    answer = served.answer_one(trained._database, query, 10, ())
    assert "terrapower" in [found.tail for found in answer.predictions]
    trained.ingests.undo(ingest.ingest_id)

    with trained._database.write() as connection:
        _save(connection, served, query, answer, 10)

    assert {tail for _, tail, _ in shown()} == {found.tail for found in answer.predictions} - {"terrapower"}


def test_deleting_a_graph_leaves_nothing_of_it(trained, sql):
    trained.predict(**FOUNDER)

    trained.graphs.delete("default")

    for table in ("embeddings", "models", "model_chunks", "queries", "answers", "predictions", "evidence"):
        assert sql(f"SELECT count(*) FROM cekfa_private.{table}") == [(0,)]


def test_deleting_a_graph_removes_its_files(trained, sql, home):
    trained.predict(**FOUNDER)
    with pytest.raises(KeyboardInterrupt), trained._unfinished().run(load_settings(), resume=False):
        raise KeyboardInterrupt
    [names] = sql("SELECT token::text, checksum FROM cekfa_private.graphs, cekfa_private.models")

    def files():
        return {path.name.partition("-")[0] for name in names for path in home.glob(f"c*/*{name}*")}

    assert files() >= {"model", "snapshot", names[0][:8]}
    trained.graphs.delete("default")
    assert files() == set()
