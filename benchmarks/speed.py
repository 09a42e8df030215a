"""How long the everyday commands take, and how fast `complete` stores its answers.

    python benchmarks/speed.py --graph reverb45k     # a graph that is already trained; it gains predictions
    python benchmarks/speed.py --views 1000000       # filtered reads, in a generated graph
    python benchmarks/speed.py --similar 1000000     # nearest phrases, in a generated graph

The database is the one that `cekfa` itself would use. Generated graphs are deleted afterwards.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cekfa

CEKFA = Path(sys.executable).with_name("cekfa")
RUNS = 5


def run(*command):
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started, done.stdout


def cold_commands(head, relation):
    unseen = f"{head} and partners of the north"
    commands = {
        'python -c "import torch"': (sys.executable, "-c", "import torch"),
        "predict, known phrases": (CEKFA, "predict", "--head", head, "--relation", relation),
        "predict, an unseen phrase": (CEKFA, "predict", "--head", unseen, "--relation", relation),
        "similar, a known phrase": (CEKFA, "similar", head),
        "--help": (CEKFA, "--help"),
        "status": (CEKFA, "status"),
        "sql": (CEKFA, "sql", "SELECT * FROM cekfa.predicted_facts LIMIT 10"),
    }
    # In turns, so that a change in the machine's load touches them all. The first turn fills the caches.
    turns = [{name: run(*command)[0] for name, command in commands.items()} for _ in range(RUNS + 1)][1:]
    medians = {name: statistics.median(turn[name] for turn in turns) for name in commands}
    baseline = next(iter(medians.values()))
    for name, seconds in medians.items():
        print(f"{name:<28}{seconds:7.2f} s  {seconds / baseline:5.2f}x")


def warm_predictions(graph, facts):
    for save in (False, True):
        times = []
        for head, relation, _ in facts:
            started = time.perf_counter()
            graph.predict(head=head, relation=relation, save=save)
            times.append(time.perf_counter() - started)
        name = f"warm predict, {'saved' if save else 'not saved'}"
        print(f"{name:<28}{1000 * statistics.median(times):7.1f} ms")


def completion(facts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "queries.jsonl")
        with path.open("w") as file:
            for head, relation, tail in facts:
                print(json.dumps({"head": head, "relation": relation, "tail": "?"}), file=file)
                print(json.dumps({"head": "?", "relation": relation, "tail": tail}), file=file)
        seconds, output = run(CEKFA, "complete", "--queries", path, "--json")
    done = json.loads(output)
    print(
        f"complete: {done['answered']:,} queries and {done['predictions']:,} predictions stored, "
        f"{done['answered'] / done['seconds']:,.0f} queries a second, "
        f"or {done['answered'] / seconds:,.0f} with the command's start"
    )


def trained_graph(name, queries):
    os.environ["CEKFA_GRAPH"] = name
    with cekfa.open() as graph:
        graph.models.get()
        sample = graph.sql("SELECT graph, head, relation, tail FROM cekfa.facts ORDER BY random()").rows
        facts = [row[1:] for row in sample if row[0] == name]
        cold_commands(*facts[0][:2])
        warm_predictions(graph, facts[:200])
    completion(facts[-(queries // 2) :])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--graph", help="a trained graph")
    parser.add_argument("--queries", type=int, default=20_000, help="how many to give to `complete`")
    parser.add_argument("--views", type=int, metavar="ROWS", help="rows of predictions to generate")
    parser.add_argument("--similar", type=int, metavar="ROWS", help="phrases to generate")
    options = parser.parse_args()
    if not (options.graph or options.views or options.similar):
        parser.error("give --graph, --views or --similar")
    if options.graph:
        trained_graph(options.graph, options.queries)
    if options.views:
        from large_reads import views

        views(options.views)
    if options.similar:
        from large_reads import similar

        similar(options.similar)


if __name__ == "__main__":
    main()
