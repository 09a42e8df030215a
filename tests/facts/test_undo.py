import random

import pytest

import cekfa
from cekfa.store import upkeep

HEADER = "head|relation|tail|confidence|sentence"


def test_undoing_the_last_ingest_restores_the_views(cli, graph, write, state):
    graph.ingest(write("a.tsv", HEADER, "Ada|wrote|notes|0.5|One."))
    before = state()
    second = graph.ingest(write("b.tsv", HEADER, "ADA|wrote|notes|0.9|Two.", "ada|knew|babbage|1|Three."))
    undone = cli("ingests", "undo", second.ingest_id, "--yes", "--json").json
    assert (undone["facts_removed"], undone["sources_removed"], undone["phrases_removed"]) == (1, 2, 2)
    assert state() == before


def test_a_fact_from_two_files_survives_in_the_remaining_spelling(graph, write, triples):
    first = graph.ingest(write("a.tsv", "ADA|Wrote|notes", "x|is|y"))
    graph.ingest(write("b.tsv", "Ada  |wrote|notes"))
    graph.ingests.undo(first.ingest_id)
    assert triples() == [("Ada", "wrote", "notes")]


def test_a_file_delivered_again_keeps_the_rows_that_it_repeated(graph, write, triples):
    monday = graph.ingest(write("today.tsv", "ada|wrote|notes", "a|is|b"))
    tuesday = graph.ingest(write("today.tsv", "ada|wrote|notes", "c|is|d"))
    graph.ingests.undo(monday.ingest_id)
    assert triples() == [("ada", "wrote", "notes"), ("c", "is", "d")]
    assert graph.sql("SELECT DISTINCT ingest_id FROM cekfa.sources").rows == ((tuesday.ingest_id,),)
    graph.ingests.undo(tuesday.ingest_id)
    assert triples() == []


@pytest.mark.parametrize("seed", range(4))
def test_any_history_equals_loading_just_the_surviving_files(graph, write, seed, monkeypatch):
    monkeypatch.setattr(upkeep, "_CHUNK", 3)
    draw = random.Random(seed)
    nouns, sentences = ["ada", "Ada", "bob", "BOB", "cy", "Di"], ["", "One.", "Two."]

    def line():
        return (
            f"{draw.choice(nouns)}|{draw.choice(['is', 'Is'])}|{draw.choice(nouns)}||{draw.choice(sentences)}"
        )

    contents = {"a.tsv": [], "b.tsv": []}
    alive = {}
    for _ in range(12):
        if len(alive) > 1 and draw.random() < 0.4:
            graph.ingests.undo(chosen := draw.choice(list(alive)))
            del alive[chosen]
            continue
        name = draw.choice(list(contents))
        contents[name] = [old if draw.random() < 0.8 else line() for old in contents[name]] + [line(), line()]
        alive[graph.ingest(write(name, HEADER, *contents[name])).ingest_id] = name, contents[name]
    with cekfa.open(graph="replayed") as replayed:
        for name, lines in alive.values():
            replayed.ingest(write(name, HEADER, *lines))
    for rows in (
        "head, relation, tail, mentions, file, line, sentence, head_as_read "
        "FROM facts LEFT JOIN sources USING (graph, fact_id)",
        "kind, phrase FROM phrases",
    ):
        undone, clean = (
            sorted(graph.sql(f"SELECT {rows} WHERE graph = '{name}'").rows, key=str)
            for name in ("default", "replayed")
        )
        assert undone == clean != []


def test_undo_asks_first_and_keeps_to_its_graph(cli, graph, triples):
    ingest_id = graph.ingest([("ada", "wrote", "notes")]).ingest_id
    assert cli("ingests", "undo", ingest_id, stdin="n\n").status == 1
    assert "--yes" in cli("ingests", "undo", ingest_id).stderr
    with cekfa.open(graph="other") as other:
        other.ingest([("x", "is", "y")])
        with pytest.raises(cekfa.NotFoundError):
            other.ingests.undo(ingest_id)
    assert len(triples()) == 2
    assert cli("ingests", "undo", ingest_id, stdin="y\n").status == 0
    assert "has no ingest" in cli("ingests", "undo", ingest_id, "--yes").stderr
    assert triples() == [("x", "is", "y")]


def test_deleting_a_graph_leaves_nothing_of_it_and_all_of_the_others(cli, graph, care_folder):
    def sizes():
        tables = graph.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'cekfa_private'").rows
        counts = (f"(SELECT count(*) FROM cekfa_private.{table}) AS {table}" for (table,) in tables)
        return graph.sql(f"SELECT {', '.join(counts)}")[0]

    graph.ingest([("May", "is in", "spring")])
    before = sizes()
    with cekfa.open(graph="doomed") as doomed:
        doomed.ingest(care_folder)
        doomed.review.reject(head="may", relation="is", tail="a verb")
    assert [(row["name"], row["facts"]) for row in cli("graphs", "list", "--json").json] == [
        ("default", 1),
        ("doomed", 2),
    ]
    assert cli("graphs", "delete", "--yes").status == 2
    assert cli("graphs", "delete", "doomed").status == 1
    assert cli("graphs", "delete", "doomed", "--yes").status == 0
    assert sizes() == before
