import numpy as np
import pytest
import torch
from snapshots import EXAMPLE_FACTS, indexes, predictor_of, quick_settings, snapshot_of, trained

from cekfa.core.snapshot import HeldOut
from cekfa.learn.calibration import Calibrator, calibration
from cekfa.learn.edges import Edges
from cekfa.learn.evaluation import evaluate
from cekfa.learn.ranks import cluster_scores, filtered_ranks, metrics

NAN = float("nan")


@pytest.mark.parametrize(
    ("scores", "clusters", "answer", "skipped", "rank"),
    [
        pytest.param([9, 5, 7, 1], [0, 1, 2, 3], 1, [], 3, id="plain"),
        pytest.param([9, 5, 7, 1], [0, 1, 0, 3], 1, [], 2, id="a rival cluster counts once"),
        pytest.param([9, 5, 7, 1], [0, 1, 2, 0], 3, [], 1, id="a cluster scores as its best member"),
        pytest.param([9, 5, 7, 1], [0, 1, 2, 3], 1, [0, 0, 3], 2, id="training answers are skipped"),
        pytest.param([9, 5, 7, 1], [0, 1, 0, 3], 1, [2], 1, id="with their whole cluster"),
        pytest.param([9, 5, 7, 1], [0, 1, 2, 3], 1, [1], 3, id="the answer's own cluster is never skipped"),
        pytest.param([4, 4, 4, 4], [0, 1, 2, 3], 1, [], 2.5, id="half of the ties count"),
        pytest.param([4, 4, 4, 4], [0, 1, 2, 3], 1, [0], 2, id="a skipped tie does not"),
        pytest.param([1, NAN, -9, 3], [0, 1, 2, 3], 1, [], 4, id="NaN is last"),
        pytest.param([NAN, -9, NAN, 3], [0, 1, 2, 3], 1, [], 2, id="NaN beats nothing"),
        pytest.param([NAN, NAN, NAN, NAN], [0, 0, 2, 2], 1, [], 1.5, id="unused labels are no rivals"),
    ],
)
def test_hand_worked_rank(scores, clusters, answer, skipped, rank):
    clusters, skipped = torch.tensor(clusters), torch.tensor(skipped, dtype=torch.long)
    by_cluster = cluster_scores(torch.tensor([scores], dtype=torch.float), clusters)
    pairs = torch.zeros_like(skipped), clusters[skipped]
    assert filtered_ranks(by_cluster, clusters[[answer]], pairs).tolist() == [rank]


def test_hand_worked_metrics():
    result = metrics(torch.tensor([1, 1.5, 4, 20]))
    assert (result.queries, result.mr) == (4, 6.625)
    assert result.mrr == pytest.approx((1 + 2 / 3 + 1 / 4 + 1 / 20) / 4)
    assert (result.hits_at_1, result.hits_at_3, result.hits_at_10) == (0.25, 0.5, 0.75)


def test_evaluate_follows_the_protocol_step_by_step(embedder):
    held = [*EXAMPLE_FACTS[::10], EXAMPLE_FACTS[1]]
    facts = [fact for number, fact in enumerate(EXAMPLE_FACTS) if number % 10]
    snapshot = snapshot_of(facts, embedder, valid=held)
    predictor = predictor_of(trained(snapshot, quick_settings(), embedder), snapshot, embedder)
    gold = np.arange(len(snapshot.nouns), dtype=np.int32) // 2
    tested = indexes(snapshot.nouns, snapshot.relations, held)

    edges = Edges.of(torch.tensor(tested).long())
    all_scores = predictor.ranker.rank(predictor.ranker.phrases.batch(edges)).all_scores().numpy()
    ranks = []
    for number, scores in enumerate(all_scores):
        step = -1 if number % 2 else 1
        phrase, relation, answer = tested[number // 2][::step]
        skipped = {gold[t] for h, r, t in snapshot.facts[:, ::step] if (h, r) == (phrase, relation)}
        own = scores[gold == gold[answer]].max()
        rivals = [scores[gold == label].max() for label in set(gold) - skipped - {gold[answer]}]
        ranks.append(1 + sum(rival > own for rival in rivals) + sum(rival == own for rival in rivals) / 2)

    result = evaluate(predictor, HeldOut("test", tested, tested, gold))
    assert result.queries == 2 * len(held)
    assert result.mr == pytest.approx(np.mean(ranks))
    assert result.mrr == pytest.approx(np.mean(1 / np.array(ranks)))
    assert result.by_direction["head"].mr == pytest.approx(np.mean(ranks[1::2]))
    assert sum(group.queries for group in result.by_in_degree.values()) == result.queries


def test_hand_worked_calibration_error():
    result = calibration(torch.tensor([0.12, 0.18, 0.9, 1.0]), torch.tensor([False, True, True, True]))
    assert [(one.low, one.answers, one.accuracy) for one in result.bins] == [(0.1, 2, 0.5), (0.9, 2, 1)]
    assert result.expected_error == pytest.approx((0.35 + 0.05) / 2)


def test_the_calibrator_undoes_overconfidence():
    generator = torch.Generator().manual_seed(0)
    odds = 2 * torch.randn(20_000, generator=generator)
    is_right = torch.rand(20_000, generator=generator) < (odds / 2 - 1).sigmoid()
    fitted = Calibrator.fit(odds.sigmoid().log(), is_right)
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, -1), abs=0.05)
