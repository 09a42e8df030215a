"""Times a large ingest beside a bare COPY, then small batches and filtered reads on the large graph.

    python benchmarks/ingest.py --rows 1000000

It starts a private server in a temporary folder, and removes it afterwards.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psycopg
from temporary_server import temporary_server

import cekfa

SYLLABLES = [
    consonant + vowel for consonant in "bdfghklmnprstvwz" for vowel in ("a", "e", "i", "o", "u", "an")
]
PREPOSITIONS = ("of", "in", "by", "to", "with", "for")
SMALL_BATCH = 100
TRIES = 7


def word(number: int) -> str:
    parts = []
    while number or len(parts) < 2:
        number, digit = divmod(number, len(SYLLABLES))
        parts.append(SYLLABLES[digit])
    return "".join(parts)


def noun(number: int) -> str:
    return f"{word(number * 31 % 5003)} {word(number)}".title()


def relation(number: int) -> str:
    return f"is {word(number)}ed {PREPOSITIONS[number % len(PREPOSITIONS)]}"


def write_file(path: Path, rows: int, *, scale: int, seed: int) -> None:
    """Triples with a confidence and a sentence. A few phrases are hubs, and most are rare."""
    draw = random.Random(seed).random
    with path.open("w", encoding="utf-8") as file:
        file.write("head\trelation\ttail\tconfidence\tsentence\n")
        for _ in range(rows):
            head, tail = (noun(int(scale * draw() ** 3)) for _ in range(2))
            verb = relation(int(scale / 5 * draw() ** 3))
            sentence = (
                f"It was reported in {1900 + int(120 * draw())} that {head} {verb} {tail}, among others."
            )
            file.write(f"{head}\t{verb}\t{tail}\t{draw():.4f}\t{sentence}\n")


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def bare_copy(connection: psycopg.Connection, path: Path) -> float:
    connection.execute("""
        CREATE TABLE bare (head text, relation text, tail text, confidence float8, sentence text);
        CREATE INDEX ON bare (head); CREATE INDEX ON bare (relation); CREATE INDEX ON bare (tail);
        CHECKPOINT
    """)

    def copy() -> None:
        with path.open("rb") as file, connection.cursor().copy("COPY bare FROM STDIN") as stream:
            file.readline()
            while block := file.read(1 << 20):
                stream.write(block)

    taken = seconds(copy)
    connection.execute("DROP TABLE bare; CHECKPOINT")
    return taken


def run_ingest(path: Path) -> dict[str, float]:
    """Through the command, so that the time and the memory are a user's."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "cekfa", "ingest", str(path), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        summary = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return {
        "seconds": time.perf_counter() - started,
        "client_cpu_seconds": usage.ru_utime + usage.ru_stime,
        "client_mb": usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)),
        "added": summary["added"],
    }


def small_batch_ms(folder: Path, graph_name: str, scale: int) -> float:
    """The median over several batches, which reuse the large graph's hubs."""
    taken = []
    with cekfa.open(graph=graph_name) as graph:
        for seed in range(1, TRIES + 1):
            path = folder / f"batch-{seed}.tsv"
            write_file(path, SMALL_BATCH, scale=scale, seed=seed)
            taken.append(seconds(lambda path=path: graph.ingest(path)))
    return 1000 * statistics.median(taken)


def read_ms(connection: psycopg.Connection) -> dict[str, dict[str, float]]:
    """Each filter, for a phrase of ordinary frequency and for a common one."""
    fact_id = connection.execute("SELECT max(fact_id) / 2 FROM cekfa.facts").fetchone()[0]
    facts = "SELECT * FROM cekfa.facts WHERE graph = 'default' AND"
    queries = {
        "facts by fact_id": (f"{facts} fact_id = %s", fact_id),
        "sources by fact_id": ("SELECT * FROM cekfa.sources WHERE fact_id = %s", fact_id),
        "facts and sources by head": (
            "SELECT * FROM cekfa.facts JOIN cekfa.sources USING (fact_id) WHERE head = %s",
            noun(20),
        ),
    }
    for side, phrase in (("head", noun), ("relation", relation), ("tail", noun)):
        for label, number in (("ordinary", 500), ("common", 1), ("the commonest", 0)):
            queries[f"facts by {side}, {label}"] = (f"{facts} {side} = %s", phrase(number))
    results = {}
    for label, (query, value) in queries.items():
        explain = f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {query}"
        plans = [connection.execute(explain, [value]).fetchone()[0][0] for _ in range(TRIES)]
        results[label] = {
            "rows": plans[0]["Plan"]["Actual Rows"],
            "ms": round(
                statistics.median(plan["Planning Time"] + plan["Execution Time"] for plan in plans), 2
            ),
        }
    return results


def measure(folder: Path, url: str, rows: int) -> dict[str, object]:
    path = folder / "large.tsv"
    write_file(path, rows, scale=rows, seed=0)
    before = small_batch_ms(folder, "small", rows)
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        bare = bare_copy(connection, path)
        ingest = run_ingest(path)
        return {
            "rows": rows,
            "phrases": connection.execute("SELECT count(*) FROM cekfa.phrases").fetchone()[0],
            "bare_copy_seconds": bare,
            "ingest": ingest,
            "times_bare_copy": ingest["seconds"] / bare,
            "reads": read_ms(connection),
            "small_batch_ms": {
                "empty_database": before,
                "large_graph": small_batch_ms(folder, "default", rows),
            },
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with temporary_server() as (home, database):
        print(json.dumps(measure(home, database.address().url, rows), indent=2))


if __name__ == "__main__":
    main()
