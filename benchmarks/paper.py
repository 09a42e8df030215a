"""The CEKFA rows of the paper's Tables 3 and 4, with queries a second as in its Table 7.

    python benchmarks/paper.py DATA/reverb/ReVerb20K benchmarks/paper/ReVerb20K.toml      # full size
    python benchmarks/paper.py DATA/reverb/ReVerb20K benchmarks/paper/laptop.toml --rows conve conve-RPCE

Each row is one training, in a graph `paper-...` of the database that `cekfa` would use. A row with a
re-ranker also prints its encoder alone (-KFARe). After an interruption, name the rows that are left.
"""

import argparse
import shutil
import tempfile
import time
import tomllib
from pathlib import Path

from figures import ranking_line

import cekfa
from cekfa.core.presets import SCORERS

TIMED_QUERIES = 256
PAPERS_SCORERS = [scorer for scorer in SCORERS if scorer != "gated"]
ROWS = {
    **{scorer: {"scorer": scorer} for scorer in PAPERS_SCORERS},
    **{
        f"{scorer}-RPCE": {"scorer": scorer, "reranker": "none", "encoder": {"relation_neighbours": 0}}
        for scorer in PAPERS_SCORERS
    },
    "triple-only": {"cross_encoder": {"retrieval": "none"}},
    "bm25": {"cross_encoder": {"retrieval": "bm25"}},
}


def merged(config, changes):
    return config | {
        name: config.get(name, {}) | value if isinstance(value, dict) else value
        for name, value in changes.items()
    }


def with_fewer_test_facts(folder, count, scratch):
    copy = Path(shutil.copytree(folder, Path(scratch, folder.name), copy_function=shutil.copyfile))
    lines = (folder / "test_trip.txt").read_text().splitlines()[1 : count + 1]
    (copy / "test_trip.txt").write_text("\n".join([str(len(lines)), *lines]) + "\n")
    return copy


def queries_a_second(ranker, score):
    edges = ranker.known.edges[:TIMED_QUERIES]
    score(ranker.phrases.batch(edges[:2]))
    started = time.perf_counter()
    for some in edges.batches(ranker.batch_size):
        score(ranker.phrases.batch(some)).sum().item()
    return len(edges) / (time.perf_counter() - started)


def run_row(graph, name, config):
    trained = graph.train(config=config, resume=True)
    result = graph.evaluate(split="test")
    ranker = graph._serving(None).current().predictor.ranker
    if ranker.stages.reranker is not None:
        speed = queries_a_second(ranker, lambda batch: ranker.rank(batch).scores)
        alpha = (
            f", alpha {ranker.stages.reranker.alpha:.1f}" if hasattr(ranker.stages.reranker, "alpha") else ""
        )
        print(ranking_line(name, result), f"{speed:6.0f} queries/s{alpha}")
    speed = queries_a_second(ranker, ranker.first_stage)
    line = ranking_line(f"{name} -KFARe", result.without_reranker)
    print(line, f"{speed:6.0f} queries/s, trained in {trained.seconds:.0f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("config", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--test-facts", type=int, help="score only the first so many")
    options = parser.parse_args()
    config = tomllib.loads(options.config.read_text())
    name = f"paper-{options.folder.name.lower()}-{options.test_facts or 'all'}"
    with cekfa.open(graph=name) as graph, tempfile.TemporaryDirectory() as scratch:
        folder = options.folder
        graph.ingest(
            with_fewer_test_facts(folder, options.test_facts, scratch) if options.test_facts else folder
        )
        for row in options.rows:
            run_row(graph, row, merged(config, ROWS[row]))


if __name__ == "__main__":
    main()
