import os
from contextlib import contextmanager

import numpy as np
import pytest

import cekfa
from cekfa.api import snapshots
from cekfa.core.settings import Settings
from cekfa.learn.neighbours import nearest
from cekfa.store import vector_search
from cekfa.store.cache import Cache
from cekfa.store.embeddings import Shelf


class Tasks(cekfa.Progress):
    """Records each task's size, and can interrupt the work once some steps are done."""

    def __init__(self, interrupt_after=None):
        self.totals, self.left = [], interrupt_after

    @contextmanager
    def task(self, description, total=None):
        self.totals.append(total)
        yield self.advance

    def advance(self, steps):
        if self.left is not None:
            self.left -= steps
            if self.left < 0:
                raise KeyboardInterrupt


def test_embedding_continues_after_an_interruption_and_takes_each_phrase_once(graph, monkeypatch):
    monkeypatch.setattr(snapshots, "_TEXTS_PER_BATCH", 10)
    graph.ingest([(f"street {n}", "is in", "oslo") for n in range(34)])
    with cekfa.open(progress=Tasks(interrupt_after=25)) as interrupted, pytest.raises(KeyboardInterrupt):
        interrupted.similar("oslo")

    with cekfa.open(progress=(tasks := Tasks())) as again:
        again.similar("oslo")
        again.ingest([("Oslo", "is in", "norway")])
        tasks.totals = [total for total in tasks.totals if total]
        again.similar("oslo")
        again.similar("oslo")

    assert tasks.totals == [15, 1]


@pytest.mark.parametrize("indexed", [False, True])
def test_similar_agrees_with_the_search_in_memory_and_returns_all_the_rows(
    trained, sql, monkeypatch, indexed
):
    trained.ingest([(f"street number {n}", "is in", "oslo") for n in range(600)])
    if indexed:
        monkeypatch.setattr(vector_search, "INDEX_FROM", 500)
    nouns = trained._snapshot(Settings()).nouns
    vectors = nouns.vectors[Settings().text_space.name]
    similarities, indexes = nearest(vectors[[nouns.find("bill gates")]], vectors, 6)

    found = trained.similar("Bill Gates", top=5)

    assert [near.phrase for near in found] == [nouns.texts[index] for index in indexes[0, 1:]]
    assert [near.similarity for near in found] == pytest.approx(similarities[0, 1:].tolist(), abs=1e-3)
    assert len(trained.similar("bill gates", top=300)) == 300
    assert len(trained.similar("bill gates", top=1000)) == len(nouns) - 1
    with trained._database.read() as connection:
        vector_search.nearest(connection, Shelf(1, "noun", Settings().text_space.name), vectors[0], 5)
        scans = "SELECT sum(pg_stat_get_xact_numscans(oid)) FROM pg_class WHERE starts_with(relname, 'hnsw')"
        assert bool(connection.exec_driver_sql(scans).scalar()) == indexed
    indexes = "SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%USING hnsw%'"
    assert sql(indexes) == [(int(indexed),)]
    trained.graphs.delete("default")
    assert sql(indexes) == [(0,)]


def test_similar_takes_any_text_and_keeps_to_one_kind(trained, run_cli):
    assert (
        run_cli("similar", "came into the world in", "--relations", "--json").json[0]["phrase"]
        == "was born in"
    )


def test_the_phrases_view_serves_pgvector_queries(trained, sql):
    assert sql("""
        SELECT phrase FROM cekfa.phrases WHERE kind = 'noun' AND phrase <> 'harvard'
        ORDER BY embedding <=> (SELECT embedding FROM cekfa.phrases WHERE phrase = 'harvard') LIMIT 1
    """) == [("harvard university",)]


def test_the_keys_of_known_facts_are_stored_and_found_through_pgvector(graph, example_facts):
    from cekfa.learn.retrieval import key_texts

    settings = Settings(reranker="cross-encoder")
    graph.ingest(example_facts[:20])
    extra = graph.ingest([("ada lovelace", "was born in", "london")])

    snapshot = graph._snapshot(settings)

    expected = graph._embedder("cpu").embed(
        settings.key_space, key_texts("ada lovelace", "was born in", "london")
    )
    np.testing.assert_allclose(snapshot.key_vectors[-2:], expected, atol=2e-3)
    with graph._database.read() as connection:
        [found] = vector_search.nearest(connection, Shelf(1, "key", settings.key_space.name), expected[1], 1)
    assert found.id == 2 * snapshot.fact_ids[-1] + 1
    graph.ingests.undo(extra.ingest_id)
    assert graph.sql("SELECT count(*) FROM cekfa_private.key_embeddings").rows[0][0] == 40


def test_a_damaged_cache_heals_itself_and_is_private(trained, home):
    query = {"head": "bill gates", "relation": "wrote", "save": False}
    expected = trained.predict(**query)
    files = {path: path.read_bytes() for path in (home / "cache").iterdir()}
    for path, data in files.items():
        path.write_bytes(data[: len(data) // 2] + bytes(len(data) - len(data) // 2))

    with cekfa.open() as again:
        assert again.predict(**query) == expected

    assert sum(path.read_bytes() == data for path, data in files.items()) == 2
    assert {path.stat().st_mode & 0o077 for path in [home / "cache", *files]} == {0}


def test_copies_of_a_database_that_diverge_do_not_share_a_cached_snapshot(trained, trained_original, sql):
    import psycopg

    [(name,)] = sql("SELECT current_database()")
    original = psycopg.conninfo.conninfo_to_dict(trained_original)["dbname"]
    sql(f"CREATE DATABASE {name}_twin TEMPLATE {original}")

    with cekfa.open(trained_original.replace(f"/{original}?", f"/{name}_twin?")) as twin:
        for graph, tail in ((trained, "paris"), (twin, "tokyo")):
            graph.ingest([("paul allen", "wrote", tail)])
            assert graph.predict(head="paul allen", relation="wrote").known == (tail,)


def test_the_cache_keeps_one_version_of_a_slot_and_prunes_idle_ones(tmp_path):
    cache = Cache(tmp_path / "cache")
    cache.put("idle", b"a")
    os.utime(tmp_path / "cache" / "idle", (0, 0))
    cache.put("graph", b"b", "1")
    cache.put("graph", b"c", "2")
    cache.put("model", b"d")

    assert (cache.get("graph", "1"), cache.get("graph", "2")) == (None, b"c")
    assert sorted(path.name for path in (tmp_path / "cache").iterdir()) == ["graph", "model"]
