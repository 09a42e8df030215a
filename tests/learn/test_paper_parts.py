import dataclasses

import pytest
import torch
from snapshots import (
    CPU,
    EXAMPLE,
    EXAMPLE_FACTS,
    SMALL_CROSS_ENCODER,
    predictor_of,
    quick_settings,
    snapshot_of,
    trained,
)
from transformers import AutoModel, AutoTokenizer

from cekfa.core.answers import Query
from cekfa.core.presets import SCORERS
from cekfa.core.progress import Progress
from cekfa.core.settings import DEFAULT_TEXT_MODEL, Space
from cekfa.learn.checkpoints import Checkpoints
from cekfa.learn.cross_encoder import blend
from cekfa.learn.cross_training import training_pairs
from cekfa.learn.fitting import Run
from cekfa.learn.known import Known, Phrases
from cekfa.learn.model import Model
from cekfa.learn.retrieval import KnownFacts

FOUNDER = Query("bill gates", "is the founder of")
FACTS = EXAMPLE_FACTS[:60]


def cross_settings(retrieval):
    schedule = {"epochs": 1, "validate_every": 0}
    reader = {
        "model": SMALL_CROSS_ENCODER,
        "retrieval": retrieval,
        "max_queries": 8,
        "negatives": 1,
        "schedule": schedule,
    }
    return quick_settings(reranker="cross-encoder", cross_encoder=reader)


@pytest.mark.parametrize("scorer", SCORERS)
def test_each_scorer_learns_and_predicts_through_the_commands(scorer, cli, tmp_path):
    config = tmp_path / "small.toml"
    config.write_text("encoder = {dimensions = 32, hidden = 64, schedule = {epochs = 12, batch_size = 128}}")
    assert cli("ingest", EXAMPLE).status == 0
    report = cli("train", "--scorer", scorer, "--reranker", "none", "--config", config, "--json").json
    assert report["history"][-1]["loss"] < 0.8 * report["history"][11 + 1]["loss"]
    answer = cli("predict", "--tail", "microsoft", "--relation", "is the founder of", "--json").json
    assert len(answer["predictions"]) == 10
    assert all(prediction["evidence"] for prediction in answer["predictions"])


def test_the_paper_preset_runs_whole_with_small_models(cli, tmp_path):
    config = tmp_path / "small.toml"
    config.write_text(
        f"""
        text_model = "{DEFAULT_TEXT_MODEL}"
        encoder = {{token_model = "{DEFAULT_TEXT_MODEL}", schedule = {{epochs = 2, validate_every = 1}}}}
        [cross_encoder]
        model = "{SMALL_CROSS_ENCODER}"
        max_queries = 4
        negatives = 3
        schedule.epochs = 1
        """
    )
    assert cli("ingest", "-", stdin="\n".join("\t".join(fact) for fact in FACTS)).status == 0
    report = cli("train", "--preset", "paper", "--config", config, "--json").json
    assert [epoch["stage"] for epoch in report["history"] if epoch["valid_mrr"] is not None] == [
        *["encoder 1 of 2"] * 2,
        "cross-encoder",
    ]
    answer = cli("predict", "--head", "mr gates", "--relation", "was a founder of", "--json").json
    assert len(answer["predictions"]) == 10


@pytest.mark.parametrize(
    "switch",
    [
        {"noun_averaging": True},
        {"relation_neighbours": 2},
        {"inverse_relations": False},
        {"initialisation": "random"},
    ],
    ids=str,
)
def test_each_switch_changes_the_answers(switch, example_snapshot, embedder):
    def scores(encoder):
        model = trained(
            example_snapshot, quick_settings(scorer="pairre", reranker="none", encoder=encoder), embedder
        )
        predictor = predictor_of(Model.from_bytes(model.to_bytes()), example_snapshot, embedder)
        return [
            one.score
            for one in predictor.answer([Query("microsoft", "set up", "head")], top=3)[0].predictions
        ]

    assert scores(switch) != pytest.approx(scores({}))


def test_a_noun_is_averaged_with_its_aliases_but_not_with_held_out_phrases(embedder):
    cluster = ["microsoft", "microsoft corporation", "windows", "msft"]
    snapshot = snapshot_of(FACTS, embedder, valid=[("msft", "started", "bill gates")], aliases=[cluster])
    settings = quick_settings(reranker="none", encoder={"noun_averaging": True})
    model = trained(snapshot, settings, embedder)
    [encoder] = model.stages.encoders
    assert not encoder.noun_table.weight[0].any()
    rows = model.lexicon.rows(Phrases(snapshot, settings, CPU))
    nouns = torch.tensor([snapshot.nouns.find(text) for text in (*cluster, "bill gates")])
    averaged = encoder.nouns(rows, nouns)[0]
    encoder.options = dataclasses.replace(encoder.options, noun_averaging=False)
    own = encoder.nouns(rows, nouns)[0]
    torch.testing.assert_close(averaged[0], (own[0] + own[1:3].mean(0)) / 2)
    torch.testing.assert_close(averaged[3], (own[3] + own[:3].mean(0)) / 2)
    torch.testing.assert_close(averaged[4], own[4])


def test_a_relations_neighbours_are_the_nearest_others(example_snapshot):
    phrases = Phrases(example_snapshot, quick_settings(encoder={"relation_neighbours": 2}), CPU)
    cosines = (phrases.relation_text @ phrases.relation_text.T).fill_diagonal_(-1)
    assert torch.equal(phrases.relation_neighbours, cosines.topk(2).indices)


def test_token_initialisation_leaves_out_the_special_tokens(embedder):
    tokens = AutoTokenizer.from_pretrained(DEFAULT_TEXT_MODEL)("inverse of was born in", return_tensors="pt")
    with torch.no_grad():
        expected = AutoModel.from_pretrained(DEFAULT_TEXT_MODEL)(**tokens).last_hidden_state[0, 1:-1].mean(0)
    space = Space(DEFAULT_TEXT_MODEL, "inverse of {}", token_mean=True)
    vectors = embedder.embed(space, ["was once the longest serving mayor of", "was born in", "won"])
    torch.testing.assert_close(torch.from_numpy(vectors[1]).float(), expected, atol=5e-3, rtol=0)


@pytest.mark.parametrize("retrieval", ["sbert", "bm25"])
def test_a_training_query_never_retrieves_its_own_fact(retrieval, embedder):
    settings = cross_settings(retrieval)
    phrases = Phrases(snapshot_of(FACTS, embedder, settings=settings), settings, CPU)
    known = Known(phrases, torch.arange(1, len(FACTS)))
    facts = KnownFacts(known, embedder)
    for edge, found in enumerate(facts.for_training(torch.arange(len(known.edges)))):
        assert len(set(found)) == 3
        assert not {0, 1 + edge // 2} & set(found)
    [found] = facts.for_queries(phrases.batch(known.edges[:1]))
    assert facts.sentence(found).startswith(" ".join(FACTS[1]) + "; ")


def test_hard_negatives_belong_to_their_query(embedder):
    settings = cross_settings("none")
    snapshot = snapshot_of(FACTS, embedder)
    model = trained(snapshot, quick_settings(reranker="none", cross_encoder={"retrieval": "none"}), embedder)
    run = Run(settings.seed, CPU, Progress(), Checkpoints(None, "", resume=False, progress=Progress()))
    pairs, labels = training_pairs(predictor_of(model, snapshot, embedder).ranker, run)
    true = {" ".join(fact): fact for fact in FACTS}
    assert labels.count(1) == 2 * len(FACTS)
    assert labels.count(0) == 20 * len(FACTS)
    for (sentence, known), label in zip(pairs, labels, strict=True):
        assert known == ""
        assert (sentence in true) == label
        if label:
            head, relation, tail = true[sentence]
        assert sentence.startswith(f"{head} {relation} ") or sentence.endswith(f" {relation} {tail}")


def test_the_blend_follows_equations_14_and_15():
    blended = blend(torch.tensor([[0.5, 0.2]]).log(), torch.tensor([[0.1, 0.9]]), 0.25)
    assert blended[0].tolist() == pytest.approx([0.25 + 0.075, 0.1 + 0.675])


def test_a_saved_cross_encoder_answers_the_same(embedder):
    snapshot = snapshot_of(FACTS, embedder)
    model = trained(snapshot, cross_settings("bm25"), embedder)
    model.stages.reranker.alpha.fill_(0.3)
    first, second = (
        predictor_of(one, snapshot, embedder).answer([FOUNDER], top=12)
        for one in (model, Model.from_bytes(model.to_bytes()))
    )
    assert first == second
    assert len(first[0].predictions) == 12
