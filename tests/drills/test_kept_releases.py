"""What each release saved, this one opens. Never remake a released version's files to get these to pass."""

import json

import pytest
from drill_tools import EXAMPLE, RELEASES, count

KEPT = sorted(RELEASES.glob("*/"))
each_release = pytest.mark.parametrize("release", KEPT, ids=lambda folder: folder.name)


def expected(release):
    return json.loads((release / "expected.json").read_text())


def scores(run_cli, release, url):
    query = expected(release)["query"]
    outcome = run_cli(
        "predict", "--head", query["head"], "--relation", query["relation"], "--json", "--db", url
    )
    return {prediction["tail"]: prediction["score"] for prediction in outcome.json["predictions"]}


@each_release
def test_its_database_opens_and_its_model_gives_the_same_answers(release, new_database, run_cli):
    url = new_database(empty=True)
    assert run_cli("db", "restore", release / "database.dump", "--db", url, "--json").json["graphs"]
    rows = expected(release)["rows"]
    assert {view: count(url, view) for view in rows} == rows
    assert scores(run_cli, release, url) == pytest.approx(expected(release)["scores"], abs=0.02)


@each_release
def test_its_model_file_is_imported_and_answers(release, cli, database_url):
    cli("ingest", EXAMPLE)
    outcome = cli("models", "import", release / "model.safetensors")
    assert outcome.status == 0, outcome.stderr
    best = next(iter(expected(release)["scores"]))
    assert best in scores(cli, release, database_url)


def test_a_release_is_kept():
    assert KEPT, f"{RELEASES} is empty. tests/drills/keep_release.py writes a release's files."
