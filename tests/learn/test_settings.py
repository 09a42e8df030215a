from pathlib import Path

import pytest

from cekfa.core.errors import InputError, UsageError
from cekfa.core.presets import PRESETS, SCORERS, load_settings

ROOT = Path(__file__).parents[2]


def test_options_beat_the_file_which_beats_the_preset(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text('preset = "paper"\nseed = 3\nscorer = "transe"\n[encoder.schedule]\nepochs = 7\n')
    settings = load_settings(config=path, scorer="conve", seed=None)
    assert (settings.preset, settings.seed, settings.scorer) == ("paper", 3, "conve")
    assert (settings.encoder.schedule.epochs, settings.encoder.schedule.batch_size) == (7, 128)
    assert (settings.encoder.dropout, settings.encoder.negatives) == (0.5, 0)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("scorer", SCORERS)
def test_every_scorer_goes_with_every_preset(preset, scorer):
    settings = load_settings(preset=preset, scorer=scorer)
    assert (settings.preset, settings.scorer) == (preset, scorer)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"encoder": {"schedule": {"epoch": 3}}}, "Unknown setting encoder.schedule.epoch"),
        ({"scorer": "distmult"}, "one of gated, transe"),
        ({"preset": "best"}, "no preset 'best'"),
        ({"encoder": 3}, "encoder must be a table"),
        ({"encoder": {"dropout": 1.0}}, "below 1"),
        ({"encoder": {"dimensions": True}}, "a whole number"),
        ({"encoder": {"margin": float("nan")}}, "a number"),
        ({"encoder": {"schedule": {"batch_size": 0}}}, "at least 1"),
        ({"encoder": {"relation_template": "x"}}, "holds {}"),
    ],
)
def test_a_wrong_setting_is_named(config, message):
    with pytest.raises(UsageError, match=message):
        load_settings(config=config)


def test_broken_toml_is_named_with_its_line(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text("seed = 1\nscorer = conve\n")
    with pytest.raises(InputError, match="line 2"):
        load_settings(config=path)


def test_the_papers_table_2_loads():
    twenty, forty_five = (
        load_settings(config=ROOT / f"benchmarks/paper/{name}.toml") for name in ("ReVerb20K", "ReVerb45K")
    )
    assert (twenty.encoder.relation_neighbours, twenty.cross_encoder.negatives) == (5, 10)
    assert (forty_five.encoder.relation_neighbours, forty_five.cross_encoder.negatives) == (10, 3)
