from contextlib import contextmanager

import pytest
import torch
from snapshots import CPU, EXAMPLE_FACTS, predictor_of, quick_settings, snapshot_of, trained

from cekfa.core.answers import Query
from cekfa.core.presets import load_settings
from cekfa.core.progress import Progress
from cekfa.core.settings import Schedule
from cekfa.learn import checkpoints
from cekfa.learn.checkpoints import Checkpoints
from cekfa.learn.fitting import Fitting, Run, fit
from cekfa.learn.folds import make_folds
from cekfa.learn.known import Phrases
from cekfa.learn.updating import update


def plain_run():
    return Run(0, CPU, Progress(), Checkpoints(None, "", resume=False, progress=Progress()))


def same_weights(model, other):
    ours, theirs = model.stages.state_dict(), other.stages.state_dict()
    return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)


def triples(edges):
    return set(
        zip(*(part[::2].tolist() for part in (edges.source, edges.relation, edges.target)), strict=True)
    )


class Interrupting(Progress):
    def __init__(self, after):
        self.after = after
        self.steps = 0

    @contextmanager
    def task(self, description, total=None):
        def advance(steps):
            self.steps += steps == 1
            if self.steps == self.after:
                raise KeyboardInterrupt

        yield advance


def test_the_model_beats_the_most_frequent_answer(example_model):
    quality = example_model.report.quality
    assert quality.split == "held-out"
    assert quality.mrr > 2 * quality.baseline.mrr


def test_held_out_facts_are_unknown_to_their_fold_and_known_to_another(example_snapshot):
    folds = make_folds(Phrases(example_snapshot, load_settings(), CPU), plain_run())
    lessons = set().union(*(triples(fold.lesson) for fold in folds))
    for fold in folds:
        assert triples(fold.check)
        assert not triples(fold.check) & lessons
        assert not (triples(fold.lesson) | triples(fold.check)) & triples(fold.known.edges)
    assert len(set().union(*(triples(fold.known.edges) for fold in folds))) == len(EXAMPLE_FACTS)


def test_validation_facts_change_no_weight(embedder):
    splits = [
        [(tail, relation, head) for head, relation, tail in EXAMPLE_FACTS[start::16]] for start in (0, 1)
    ]
    first, second = (
        trained(snapshot_of(EXAMPLE_FACTS, embedder, valid=split), quick_settings(), embedder)
        for split in splits
    )
    assert first.report.quality != second.report.quality
    assert same_weights(first, second)


def test_phrases_of_held_out_facts_change_no_other_score(example_model, embedder):
    def scores(valid):
        ranker = predictor_of(
            example_model, snapshot_of(EXAMPLE_FACTS, embedder, valid=valid), embedder
        ).ranker
        return ranker.rank(ranker.phrases.batch(ranker.known.edges[:20])).scores

    held_out = [
        ("william gates", "set up", "the microsoft company"),
        ("redmond", "is near", "greater seattle"),
    ]
    torch.testing.assert_close(scores(held_out), scores(()), atol=2e-3, rtol=0)


def test_a_seed_fixes_the_model(example_snapshot, embedder):
    first, again, other = (
        trained(example_snapshot, quick_settings(seed=seed), embedder) for seed in (1, 1, 2)
    )
    assert same_weights(first, again)
    assert not same_weights(first, other)


def test_a_resumed_training_ends_with_the_same_model(example_snapshot, embedder, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_SECONDS_APART", 0)
    monkeypatch.setattr(checkpoints, "_SECONDS_APART_AT_STAGE_END", 0)
    settings, whole, rest = quick_settings(reranker="none"), Interrupting(None), Interrupting(None)
    expected = trained(example_snapshot, settings, embedder, progress=whole)
    with pytest.raises(KeyboardInterrupt):
        trained(example_snapshot, settings, embedder, progress=Interrupting(13), checkpoints=tmp_path)
    resumed = trained(example_snapshot, settings, embedder, progress=rest, checkpoints=tmp_path, resume=True)
    assert same_weights(resumed, expected)
    assert resumed.report.history == expected.report.history
    assert rest.steps == whole.steps - 13


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("scorer", ["gated", "rotate", "pairre"])
def test_mixed_precision_learns_as_a_gpu_would_run_it(dtype, scorer, example_snapshot, embedder, monkeypatch):
    for module in ("devices", "optimisers"):
        monkeypatch.setattr(f"cekfa.learn.{module}.half_precision", lambda device: dtype)
    schedule = {"epochs": 4, "min_steps": 30, "max_gradient_norm": 1}
    encoder = {"noun_averaging": True, "relation_neighbours": 2, "negatives": 16, "schedule": schedule}
    model = trained(
        example_snapshot, quick_settings(scorer=scorer, reranker="none", encoder=encoder), embedder
    )
    assert model.report.history[3].loss < model.report.history[0].loss
    assert {weights.dtype for weights in model.stages.parameters()} == {torch.float32}


def test_early_stopping_keeps_the_best_weights():
    class Growing(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(()))

        def forward(self, examples):
            return -self.weight

    objective, run = Growing(), plain_run()
    schedule = Schedule(
        epochs=50, learning_rate=1, weight_decay=0, decay="plateau", validate_every=1, patience=5
    )
    fitting = Fitting(
        objective, 1, schedule, run, stage="one", validate=lambda: -abs(objective.weight.item() - 3)
    )
    fit([fitting], run.progress, "Training")
    assert objective.weight.item() == pytest.approx(3)
    # The rate halves after three epochs with no gain, and the fifth ends the run.
    assert [epoch.valid_mrr for epoch in run.history] == pytest.approx(
        [-2, -1, 0, -1, -2, -3, -3.5, -4], abs=1e-4
    )


def test_an_update_learns_new_phrases_and_leaves_the_old_model(example_model, embedder):
    before = example_model.to_bytes()
    new = [
        ("ada lovelace", "worked with", "charles babbage"),
        ("charles babbage", "designed", "analytical engine"),
    ]
    snapshot = snapshot_of([*EXAMPLE_FACTS, *new], embedder)
    assert (
        example_model.learned(snapshot, snapshot.facts).tolist() == [True] * len(EXAMPLE_FACTS) + [False] * 2
    )
    updated = update(example_model, snapshot, device=CPU, progress=Progress())
    assert updated.learned(snapshot, snapshot.facts).all()
    assert updated.stages.encoders[0].noun_table.weight[1 + updated.lexicon.nouns.index("ada lovelace")].any()
    queries = [Query("bill gates", "is the founder of"), Query("charles babbage", "invented")]
    old, fresh = predictor_of(updated, snapshot, embedder).answer(queries, top=1)
    assert "microsoft" in old.predictions[0].tail
    assert fresh.predictions[0].tail == "analytical engine"
    assert example_model.to_bytes() == before


def test_a_small_update_leaves_other_answers_nearly_alone(example_model, embedder):
    snapshot = snapshot_of([*EXAMPLE_FACTS, ("ada lovelace", "worked with", "charles babbage")], embedder)
    updated = update(example_model, snapshot, device=CPU, progress=Progress())
    rankers = [predictor_of(model, snapshot, embedder).ranker for model in (example_model, updated)]
    before, after = (one.first_stage(one.phrases.batch(one.known.edges[:600])).exp() for one in rankers)
    assert (before - after).abs().sum(dim=1).mean() / 2 < 0.05


def test_an_update_remembers_that_it_learned_removed_facts(example_model, example_snapshot, embedder):
    updated = update(
        example_model, snapshot_of(EXAMPLE_FACTS[40:], embedder), device=CPU, progress=Progress()
    )
    assert updated.learned(example_snapshot, example_snapshot.facts).all()


def test_validation_facts_that_the_graph_holds_are_not_scored(embedder):
    def quality(valid):
        return trained(
            snapshot_of(EXAMPLE_FACTS[5:], embedder, valid=valid), quick_settings(), embedder
        ).report.quality

    assert quality(EXAMPLE_FACTS[:40]).queries == 10
    assert quality(EXAMPLE_FACTS[5:40]).split == "held-out"


def test_one_fold_trains_two_encoders_and_keeps_one(example_snapshot, embedder):
    model = trained(example_snapshot, quick_settings(evidence={"folds": 1}), embedder)
    assert len(model.stages.encoders) == 1
    assert {epoch.stage for epoch in model.report.history} >= {"encoder 1 of 2", "encoder 2 of 2"}
