"""How fast a warm server predicts, and whether eight clients get errors while its graph changes.

    python benchmarks/serving.py --graph reverb45k     # a graph that is already trained

The database is the one that `cekfa` itself would use, and the server listens on loopback. The graph gains
stored predictions. The model and the facts that are added meanwhile are removed afterwards. Each switch of
models answers the stored queries again, so run this before `complete` has stored many.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

import cekfa

CEKFA = (sys.executable, "-m", "cekfa")
CLIENTS = 8
NEW_FACTS = 200
LAST_REQUESTS = 5  # that each client still sends once the changes are made
TIMEOUT = 120


@contextmanager
def server():
    started = time.perf_counter()
    with subprocess.Popen([*CEKFA, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip() or sys.exit("The server did not start.")
            print(f"{'ready after':<28}{time.perf_counter() - started:7.1f} s")
            yield url
        finally:
            process.terminate()


def connect(url):
    return httpx.Client(base_url=url, timeout=TIMEOUT, trust_env=False)


def timed(client, query):
    """Seconds, and the error if there was one."""
    started = time.perf_counter()
    try:
        response = client.post("/api/predict", json=query)
        error = None if response.is_success else response.text
    except httpx.TransportError as failure:
        error = repr(failure)
    return time.perf_counter() - started, error


def summarize(name, results):
    """Returns the errors."""
    times = sorted(1000 * seconds for seconds, _ in results)
    errors = [error for _, error in results if error]
    print(
        f"{name:<28}{statistics.median(times):7.1f} ms median, {times[len(times) * 95 // 100]:.1f} at 95%, "
        f"{times[-1]:,.0f} at most; {len(times):,} requests, {len(errors)} errors"
    )
    return errors


def sample_queries(graph, count):
    rows = graph.sql("SELECT graph, head, relation, tail FROM cekfa.facts ORDER BY fact_id").rows
    facts = random.Random(0).choices([row[1:] for row in rows if row[0] == graph.name], k=count)
    return [
        {"relation": relation} | ({"head": head} if number % 2 else {"tail": tail})
        for number, (head, relation, tail) in enumerate(facts)
    ]


def one_client(url, queries):
    unseen = [query | {"relation": f"{query['relation']}, it seems,"} for query in queries]
    with connect(url) as client:
        return [
            *summarize("not saved", [timed(client, query | {"save": False}) for query in queries]),
            *summarize("saved (the default)", [timed(client, query) for query in queries]),
            *summarize("unseen phrase, saved", [timed(client, query) for query in unseen]),
        ]


def command(*arguments):
    done = subprocess.run([*CEKFA, *map(str, arguments), "--json"], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def many_clients(url, queries, change, seconds):
    """Half of the clients store their answers. They ask until `change` is done, or for this long at most."""
    changed, deadline = threading.Event(), time.monotonic() + seconds

    def ask(number):
        choose, results, left = random.Random(number).choice, [], LAST_REQUESTS
        with connect(url) as client:
            while left and time.monotonic() < deadline:
                left -= changed.is_set()
                results.append(timed(client, choose(queries) | {"save": bool(number % 2)}))
        return results

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = pool.map(ask, range(CLIENTS))
        try:
            change()
        finally:
            changed.set()
        late = ["The clients stopped before the changes ended."] if time.monotonic() > deadline else []
        return late + summarize(f"{CLIENTS} clients, with changes", [one for each in clients for one in each])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--graph", required=True, help="a trained graph")
    parser.add_argument("--requests", type=int, default=300, help="for each one-client figure")
    parser.add_argument("--seconds", type=float, default=600, help="the longest that the eight clients run")
    options = parser.parse_args()
    os.environ["CEKFA_GRAPH"] = options.graph
    os.environ.pop("CEKFA_TOKEN", None)
    with cekfa.open() as graph, tempfile.TemporaryDirectory() as folder, ExitStack() as afterwards:
        model, facts = Path(folder, "copy.model"), Path(folder, "new.tsv")
        active = graph.models.export(model)
        copy = command("models", "import", model, "--no-activate")["model_id"]
        if copy != active.model_id:
            afterwards.callback(graph.models.delete, copy)
        afterwards.callback(command, "models", "use", active.model_id)
        facts.write_text("".join(f"trial firm {n}\tis based in\ttrial town {n}\n" for n in range(NEW_FACTS)))

        def change():
            command("models", "use", copy)
            if ingest_id := command("ingest", facts)["ingest_id"]:
                afterwards.callback(graph.ingests.undo, ingest_id)

        queries = sample_queries(graph, options.requests)
        with server() as url:
            errors = one_client(url, queries) + many_clients(url, queries, change, options.seconds)
    sys.exit("\n".join(sorted(set(errors))) or 0)


if __name__ == "__main__":
    main()
