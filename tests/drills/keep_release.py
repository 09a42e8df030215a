"""Saves a populated database and a model from this release, for every later release to open.

Run it once for each release, when its formats are final: `python tests/drills/keep_release.py`.
"""

import contextlib
import json
import os
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from drill_tools import EXAMPLE, RELEASES, SMALL_MODEL, VIEWS

import cekfa
from cekfa.core.serialize import to_json

QUERY = {"head": "bill gates", "relation": "is the founder of"}


def populate(graph: cekfa.Graph) -> None:
    graph.ingest(EXAMPLE.name)
    graph.review.accept(head="bill gates", relation="lives in", tail="washington")
    graph.review.reject(head="bill gates", relation="is the founder of", tail="apple")
    graph.clusters.merge("started", "co-founded", relations=True)
    graph.train(config=SMALL_MODEL)


def keep(graph: cekfa.Graph, folder: Path) -> None:
    predictions = graph.predict(**QUERY).predictions
    graph.models.export(folder / "model.safetensors")
    graph.db.backup(folder / "database.dump")
    expected = {
        "query": QUERY,
        "scores": {prediction.tail: prediction.score for prediction in predictions},
        "rows": {view: graph.sql(f"SELECT count(*) FROM cekfa.{view}").rows[0][0] for view in VIEWS},
    }
    (folder / "expected.json").write_text(json.dumps(to_json(expected), indent=2) + "\n")


def main() -> None:
    folder = RELEASES / version("cekfa")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.environ.pop("CEKFA_DATABASE_URL", None)
    with tempfile.TemporaryDirectory(dir="/tmp") as home, contextlib.chdir(home):
        os.environ["CEKFA_HOME"] = home
        shutil.copy(EXAMPLE, home)  # an ingest records where its file was
        with cekfa.open(graph="default") as graph:
            try:
                populate(graph)
                keep(graph, folder)
            finally:
                graph.db.stop()


if __name__ == "__main__":
    main()
