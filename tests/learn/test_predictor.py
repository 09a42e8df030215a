import pytest
from snapshots import EXAMPLE_FACTS, predictor_of, quick_settings, snapshot_of, trained

from cekfa.core.answers import Query
from cekfa.core.errors import ModelError
from cekfa.learn.model import Model

FOUNDER = Query("bill gates", "is the founder of")


@pytest.fixture(scope="module")
def predictor(example_model, example_snapshot, embedder):
    return predictor_of(example_model, example_snapshot, embedder)


def tails(answer):
    return [prediction.tail for prediction in answer.predictions]


def test_another_wording_is_the_evidence(predictor):
    [answer] = predictor.answer([FOUNDER], top=3)
    best = answer.predictions[0]
    assert {best.tail, *best.aliases} == {"microsoft", "microsoft corporation"}
    assert not best.new_link
    assert not answer.little_evidence
    assert (best.evidence[0].head, best.evidence[0].relation) == ("bill gates", "co-founded")
    assert EXAMPLE_FACTS[best.evidence[0].fact_id - 1000] == ("bill gates", "co-founded", "microsoft")


def test_a_long_list_has_each_cluster_once_and_nothing_known(predictor, example_snapshot):
    [answer] = predictor.answer([FOUNDER], top=1000)
    offered = [phrase for one in answer.predictions for phrase in (one.tail, *one.aliases)]
    assert sorted([*offered, *answer.known, "bill gates"]) == sorted(example_snapshot.nouns.texts)
    for figure in ("score", "confidence"):
        values = [getattr(one, figure) for one in answer.predictions]
        assert values == sorted(values, reverse=True)
        assert 0 <= values[-1] <= values[0] <= 1
    assert all(one.evidence for one in answer.predictions)


def test_an_alias_knows_its_clusters_answers(predictor):
    [answer] = predictor.answer([Query("microsoft corporation", "co-founded", "head")], top=1000)
    assert "bill gates" in answer.known
    assert not {"bill gates", "microsoft"} & {one.head for one in answer.predictions}


def test_a_rejected_fact_is_offered_from_neither_end(predictor):
    rejected = [("bill gates", "is the founder of", "microsoft corporation")]
    queries = [
        FOUNDER,
        Query("microsoft", "is the founder of", "head"),
        Query("paul allen", "is the founder of"),
    ]
    forward, backward, other = predictor.answer(queries, top=1000, rejected=rejected)
    assert not any("microsoft" in tail for tail in tails(forward))
    assert "bill gates" not in [one.head for one in backward.predictions]
    assert any("microsoft" in tail for tail in [*tails(other), *other.known])


def test_unseen_phrases_work_from_their_text(predictor):
    [answer] = predictor.answer([Query("Mr Bill Gates", "was a founder of")], top=3)
    assert answer.query.head.phrase is None
    assert answer.query.head.similar[0].phrase == "bill gates"
    assert any("microsoft" in tail for tail in tails(answer))


@pytest.mark.parametrize(
    "query", [Query("zxqv blorf", "is the founder of"), Query("bill gates", "qwop zzyx"), Query("?!", "…")]
)
def test_nonsense_has_little_evidence_and_low_confidence(predictor, query):
    [answer] = predictor.answer([query], top=1)
    assert answer.little_evidence
    assert answer.predictions[0].confidence < 0.1


def test_a_batch_answers_as_single_queries_do(predictor):
    queries = [Query(head, relation) for head, relation, _ in EXAMPLE_FACTS[::40]]
    for query, together in zip(queries, predictor.answer(queries, top=3), strict=True):
        [alone] = predictor.answer([query], top=3)
        assert tails(alone) == tails(together)
        assert alone.predictions[0].score == pytest.approx(together.predictions[0].score, rel=1e-3)


def test_a_saved_model_answers_the_same(predictor, example_model, example_snapshot, embedder):
    loaded = Model.from_bytes(example_model.to_bytes())
    assert loaded.report == example_model.report
    assert predictor_of(loaded, example_snapshot, embedder).answer([FOUNDER], top=5) == predictor.answer(
        [FOUNDER], top=5
    )


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: b"", lambda data: data[:500_000] + bytes(64) + data[500_064:]],
)
def test_a_damaged_model_is_refused(example_model, damage):
    with pytest.raises(ModelError, match="damaged"):
        Model.from_bytes(damage(example_model.to_bytes()))


def test_a_newer_model_is_refused(example_model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("cekfa.learn.model.FORMAT_VERSION", 99)
        data = example_model.to_bytes()
    with pytest.raises(ModelError, match="newer release"):
        Model.from_bytes(data)


@pytest.mark.parametrize("count", [1, 2, 20])
def test_a_tiny_graph_trains_and_says_what_it_lacks(count, embedder):
    snapshot = snapshot_of(EXAMPLE_FACTS[:count], embedder)
    model = trained(snapshot, quick_settings(), embedder)
    unseen, complete = predictor_of(model, snapshot, embedder).answer(
        [FOUNDER, Query("bill gates", "co-founded")], top=50
    )
    assert "microsoft" in tails(unseen)
    assert unseen.predictions[0].confidence is None
    assert "microsoft" in complete.known
    assert any("too small to fit the re-ranker" in notice for notice in model.report.notices)
