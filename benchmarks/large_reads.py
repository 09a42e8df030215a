"""Reads of a large database, for speed.py. The rows are generated, and stored by cekfa's own functions."""

import statistics
import time
import uuid
from contextlib import contextmanager

import numpy as np
from sqlalchemy import text

import cekfa
from cekfa.core.answers import Evidence, Prediction
from cekfa.core.quality import TrainingReport
from cekfa.core.settings import DEFAULT_TEXT_MODEL, Settings
from cekfa.store import embeddings, models, predictions, queries, vector_search
from cekfa.store.graphs import require_graph

TOP = 10
EVIDENCE = 3
WIDTH = 384


@contextmanager
def generated(triples):
    with cekfa.open(graph=f"speed-{uuid.uuid4().hex[:8]}") as graph:
        graph.ingest(triples)
        try:
            with graph._database.read() as connection:
                row = require_graph(connection, graph.name)
            yield graph, row
        finally:
            graph.graphs.delete(graph.name)


def median_ms(work, runs=7):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times), result


def views(rows):
    """A tenth as many queries as predictions, over a graph with as many facts as queries, and some hubs."""
    random = np.random.default_rng(0)
    count = rows // TOP
    skewed = (count // 2 * random.random((count, 3)) ** 2).astype(int)
    with generated((f"noun {h}", f"relation {r // 2}", f"noun {t}") for h, r, t in skewed) as (graph, row):
        store_predictions(graph, row, count, random)
        read_views(graph, "Fresh predictions")
        graph.ingest([("noun 1", "a new relation", "noun 2")])
        for number in range(100):
            graph.clusters.merge(f"noun {2 * number}", f"noun {2 * number + 1}")
            graph.review.reject(head=f"noun {number}", relation="relation 1", tail="noun 3")
        read_views(graph, "Stale predictions, with aliases and rejections")


def store_predictions(graph, row, count, random):
    with graph._database.write() as connection:
        report = TrainingReport(count, 0, "cpu", None, ())
        model = models.store_model(
            connection, row.id, b"-", settings=Settings(), report=report, revision=None
        )
        models.activate_model(connection, row.id, model.model_id)
        found = connection.execute(text("SELECT id, key, text FROM phrases WHERE graph_id = :id"), vars(row))
        terms = {phrase.id: queries.Term(*phrase) for phrase in found}
        facts = connection.execute(
            text("SELECT id, head_id, relation_id, tail_id FROM facts WHERE graph_id = :id"), vars(row)
        ).all()
    seconds = own_seconds = 0.0
    for start in range(0, len(facts), 1000):
        asked = [(terms[fact[1]], terms[fact[2]], "tail") for fact in facts[start : start + 1000]]
        with graph._database.write() as connection:
            by_id = dict(zip(queries.store_queries(connection, row.id, asked), asked, strict=True))
        batch = []
        for query_id, (head, relation, direction) in by_id.items():
            for rank, picks in enumerate(random.integers(len(facts), size=(TOP, EVIDENCE)).tolist(), 1):
                evidence = tuple(Evidence(facts[pick].id, "", "", "", 0.5) for pick in picks)
                confidence = random.random() ** 4 / rank
                found = Prediction("", "", "", rank, -rank, confidence, True, (), evidence)
                tail = terms[facts[picks[0]].tail_id]
                batch.append(predictions.PredictionRow(query_id, direction, head, relation, tail, found))
        started, own_started = time.perf_counter(), time.process_time()
        with graph._database.write() as connection:
            predictions.replace_answers(
                connection, row, model.model_id, list(by_id), queries.Asking(TOP), batch
            )
        seconds += time.perf_counter() - started
        own_seconds += time.process_time() - own_started
    with graph._database.write() as connection:
        predictions.refresh_statistics(connection, count * TOP)
        stored, _ = predictions.count_predictions(connection, row.id)
    print(f"Wrote {stored:,} predictions in {seconds:.1f} s, {own_seconds:.1f} s of it in Python")


def read_views(graph, title):
    here = f"graph = '{graph.name}'"
    mine = f"cekfa.predicted_facts WHERE {here}"
    [(prediction, fact, head, relation, tail)] = graph.sql(
        f"SELECT prediction_id, fact_id, head, relation, tail FROM cekfa.evidence WHERE {here} LIMIT 1"
    ).rows
    reads = {
        "predictions by head": f"SELECT * FROM {mine} AND head = '{head}'",
        "predictions by tail": f"SELECT * FROM {mine} AND tail = '{tail}'",
        "predictions by relation": f"SELECT * FROM {mine} AND relation = '{relation}'",
        "confidence above 0.99": f"SELECT * FROM {mine} AND confidence > 0.99",
        "the 100 most confident": f"SELECT * FROM {mine} AND new_link ORDER BY confidence DESC LIMIT 100",
        "evidence by prediction": f"SELECT * FROM cekfa.evidence WHERE prediction_id = {prediction}",
        "evidence by fact": f"SELECT * FROM cekfa.evidence WHERE fact_id = {fact}",
        "evidence by head": f"SELECT * FROM cekfa.evidence WHERE {here} AND head = '{head}'",
        "a head's, with evidence": f"""
            SELECT * FROM cekfa.predicted_facts AS p JOIN cekfa.evidence USING (prediction_id)
            WHERE p.{here} AND p.head = '{head}'""",
        "a phrase": f"SELECT * FROM cekfa.phrases WHERE {here} AND phrase = '{head}'",
        "(every prediction, counted)": f"SELECT count(*) FROM {mine}",
    }
    print(title)
    with graph._database.read() as connection:
        for name, query in reads.items():
            runs = 1 if "count(*)" in query else 7
            milliseconds, rows = median_ms(lambda query=query: connection.exec_driver_sql(query).all(), runs)
            print(f"  {name:<30}{milliseconds:9.1f} ms  {len(rows):,} rows")


def similar(rows):
    """Random vectors that lie, as phrases' do, in many small groups near a surface of few dimensions."""
    random = np.random.default_rng(0)
    with generated((f"noun {n}", "is beside", f"noun {n + 1}") for n in range(0, rows, 2)) as (graph, row):
        shelf = embeddings.Shelf(row.id, "noun", DEFAULT_TEXT_MODEL)
        with graph._database.read() as connection:
            phrases = embeddings.missing_phrases(connection, shelf)
        centres, basis = random.normal(size=(rows // 100 + 1, 48)), random.normal(size=(48, WIDTH))
        for start in range(0, rows, 10_000):
            batch = phrases[start : start + 10_000]
            points = random.choice(centres, len(batch)) + 0.7 * random.normal(size=(len(batch), 48))
            vectors = points @ basis
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            with graph._database.write() as connection:
                embeddings.store_vectors(connection, shelf, batch, vectors)
        probes = vectors[:20]
        exact = search(graph, shelf, probes, TOP, "exact scan")
        started = time.perf_counter()
        graph.similar("noun 0")
        print(f"The first `similar`, with any index build: {time.perf_counter() - started:.0f} s")
        found = search(graph, shelf, probes, TOP, "after it")
        recall = statistics.mean(len(a & b) / TOP for a, b in zip(exact, found, strict=True))
        print(f"  share of the exact top {TOP} found: {recall:.3f}")
        search(graph, shelf, probes, 200, "after it")
        print(f"  graph.similar, whole call: {median_ms(lambda: graph.similar('noun 7'))[0]:.1f} ms")


def search(graph, shelf, probes, count, name):
    with graph._database.read() as connection:
        timed = [
            median_ms(lambda probe=probe: vector_search.nearest(connection, shelf, probe, count), 1)
            for probe in probes
        ]
    milliseconds, fewest = statistics.median(ms for ms, _ in timed), min(len(found) for _, found in timed)
    print(f"  top {count}, {name}: {milliseconds:.1f} ms, at least {fewest} rows")
    return [{near.id for near in found} for _, found in timed]
