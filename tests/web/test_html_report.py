"""`evaluate --report`."""

import dataclasses
import re
import sys
from html import unescape

import numpy as np
import pytest

from cekfa.core.quality import Calibration, ConfidenceBin, Epoch, Evaluation, Metrics, TrainingReport
from cekfa.core.snapshot import Snapshot, Vocabulary
from cekfa.formats.report import write_report
from cekfa.formats.report.plots import cuts
from cekfa.formats.report.relation_map import choose_groups

SOME = Metrics(4, 0.5, 3, 0.25, 0.5, 1)
BARE = Evaluation(*dataclasses.astuple(SOME), "held-out", SOME, SOME, SOME, {}, {}, {}, {}, None, None)
UNRECORDED = TrainingReport(facts=5, seconds=1, device="cpu", quality=None, history=())
BINS = Calibration(
    0.1,
    (
        ConfidenceBin(0, 0.3, 6, 0.1, 1 / 6),
        ConfidenceBin(0.3, 0.6, 0, 0, 0),
        ConfidenceBin(0.6, 1, 4, 0.8, 0.75),
    ),
)


@pytest.fixture
def write(tmp_path):
    def call(relations, evaluation=BARE, training=UNRECORDED):
        indexes = np.arange(len(relations))
        vectors = {"<space>": np.random.default_rng(0).normal(size=(len(relations), 8)).astype(np.float16)}
        phrases = Vocabulary(indexes, relations, relations, indexes, vectors, len(relations))
        facts = np.stack([indexes] * 3, axis=1)
        snapshot = Snapshot(1, phrases, phrases, facts, indexes, facts[:0])
        write_report(tmp_path / "report.html", evaluation, training, snapshot, "<space>")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return call


def test_the_command_writes_a_page_that_needs_nothing_else(served_graph, served_url, run_cli, tmp_path):
    figures = run_cli("evaluate", "--db", served_url, "--report", tmp_path / "report.html", "--json").json
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"<dt>MRR</dt><dd>{figures['mrr']:.3f}</dd>" in page
    for words in ("head queries", "new links", "in-degree", "without the re-ranker", "Loss", "was born in"):
        assert any(words in plot for plot in re.findall("<svg.*?</svg>", page, re.DOTALL)), words
    assert not re.search(r'(src|href)="[^#]|url\([^#]|<script|@import', page)


def test_precision_at_each_threshold_by_hand():
    assert np.allclose(cuts(BINS), [(0, 10, 1, 0.4), (0.6, 4, 0.4, 0.75)])


def test_calibration_is_drawn_even_without_new_links(write):
    page = write(["a"], dataclasses.replace(BARE, calibration=BINS, new_link_calibration=Calibration(0, ())))
    assert "all answers: error 0.100" in page
    assert "<td>confidence ≥ 0.60</td><td>4</td><td>40%</td><td>0.750</td>" in page


def test_missing_parts_are_named(write):
    page = write(["is"])
    for words in ("too small to calibrate", "No epochs", "too few relation phrases", "rough figures"):
        assert words in page


@pytest.mark.filterwarnings("error")
def test_phrases_stay_text(write):
    phrases = [
        "<script>alert(1)</script>",
        "costs $5 or $\\frac",
        "位于 & $sections",
        "bell\x07" + "x" * 2000,
    ]
    training = dataclasses.replace(UNRECORDED, history=(Epoch("<b>", 1, np.nan, 0.5),), notices=("<i>",))
    page = write(phrases, training=training)
    assert not re.search("<(script|b|i|space)>|\x07", page)
    shown = {unescape(text) for text in re.findall("<text[^>]*>([^<]*)</text>", page)}
    assert shown >= set(phrases[:3])


def test_the_map_takes_frequent_phrases_that_differ_with_their_nearest_neighbours():
    angles = np.radians([0, 1, 2, 4, 90, 91, 93, 96, 30])
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    assert choose_groups(vectors, np.array([8, 7, 1, 1, 1, 1, 1, 9, 1])) == [[7, 6, 5, 4], [0, 1, 2, 3]]


def test_without_the_extra_the_command_says_how_to_install_it(
    served_graph, served_url, run_cli, monkeypatch, tmp_path
):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "cekfa.formats.report")
    outcome = run_cli("evaluate", "--db", served_url, "--report", tmp_path / "report.html")
    assert outcome.status == 1
    assert "pip install '.[report]'" in outcome.stderr
