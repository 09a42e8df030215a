PYTHON ?= python3
BIN := .venv/bin
CEKFA := $(BIN)/cekfa

.PHONY: demo test drills lint install

demo: install
	$(CEKFA) ingest examples/graph.tsv --graph demo
	$(CEKFA) train --graph demo
	$(CEKFA) predict --head "bill gates" --relation "is the founder of" --top 5 --graph demo
	$(CEKFA) sql "SELECT head, relation, tail, rank FROM cekfa.predicted_facts WHERE graph = 'demo' ORDER BY rank LIMIT 5"

test: install
	$(BIN)/pytest

drills: install
	$(BIN)/pytest -m "slow or not slow" tests/drills

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
