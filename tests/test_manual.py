"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from cekfa.core.presets import load_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), flags=re.DOTALL)


def test_the_readmes_commands_lead_to_a_stored_prediction(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    lines = [
        shlex.split(line, comments=True) for block in blocks("README.md", "sh") for line in block.splitlines()
    ]
    commands = [words[1:] for words in lines if words[:1] == ["cekfa"] and words[1] != "serve"]
    outcomes = {words[0]: cli(*words) for words in commands}
    assert {name: outcome.stderr for name, outcome in outcomes.items() if outcome.status} == {}
    assert "bill gates | co-founded | microsoft" in outcomes["predict"].stdout
    assert "microsoft" in outcomes["sql"].stdout
    if psql := shutil.which("psql"):
        query = "SELECT tail FROM cekfa.predicted_facts WHERE head = 'bill gates' AND rank = 1"
        found = subprocess.run(
            [psql, cli("db", "url").stdout.strip(), "-Atc", query], capture_output=True, text=True
        )
        assert "microsoft" in found.stdout, found.stderr


def test_the_library_example_runs(database_url, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    [example] = blocks("docs/library.md", "python")
    exec(example, {})
    assert "was born in seattle" in capsys.readouterr().out


def test_the_settings_example_loads():
    [example] = blocks("docs/training.md", "toml")
    assert load_settings(config=tomllib.loads(example)).cross_encoder.retrieval == "bm25"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                anchor
            )
