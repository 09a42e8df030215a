import json

import pytest

from cekfa.core.errors import InputError, NotFoundError, UsageError

FACTS = [
    ("Albert Einstein", "was born in", "Ulm"),
    ("Albert Einstein", "worked at", "Princeton University"),
    ("Einstein", "played", "the violin"),
    ("Marie Curie", "born in", "Warsaw"),
    ("Mark Twain", "wrote", "Tom Sawyer"),
    ("Samuel Clemens", "lived in", "Hartford"),
]
EINSTEIN, TWAIN = {"Albert Einstein", "Einstein"}, {"Mark Twain", "Samuel Clemens"}


@pytest.fixture
def people(graph):
    graph.ingest(FACTS)
    graph.canonicalize()
    return graph


@pytest.fixture
def benchmark(tmp_path):
    """Its own clusters join the Twains alone, and its gold ones the Einsteins too."""
    nouns = list(dict.fromkeys(noun for head, _, tail in FACTS for noun in (head, tail)))
    relations = [relation for _, relation, _ in FACTS]
    rows = [f"{nouns.index(h)}\t{relations.index(r)}\t{nouns.index(t)}" for h, r, t in FACTS]

    def clustered(*groups):
        for place, noun in enumerate(nouns):
            members = sorted(map(nouns.index, next((group for group in groups if noun in group), [noun])))
            yield "\t".join(map(str, [place, len(members), *members]))

    files = {
        "ent2id": [len(nouns), *(f"{noun}\t{place}" for place, noun in enumerate(nouns))],
        "rel2id": [len(relations), *(f"{relation}\t{place}" for place, relation in enumerate(relations))],
        "train_trip": [len(rows), *rows],
        "valid_trip": [1, "0\t1\t1"],
        "test_trip": [1, "0\t2\t2"],
        "cesi_npclust": clustered(TWAIN),
        "gold_npclust": clustered(TWAIN, EINSTEIN),
    }
    for name, lines in files.items():
        (tmp_path / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))
    return tmp_path


def merged(graph, kind="noun"):
    """As SQL shows them."""
    rows = graph.sql(f"""
        SELECT array_agg(phrase) AS phrases FROM cekfa.clusters WHERE graph = 'default' AND kind = '{kind}'
        GROUP BY cluster_id HAVING count(*) > 1 ORDER BY min(phrase)
    """)
    return [set(row["phrases"]) for row in rows]


def revision(graph):
    return graph.sql("SELECT clusters_revision FROM cekfa_private.graphs").rows[0][0]


def test_canonicalize_fills_the_view_and_leaves_the_facts_alone(graph, cli):
    graph.ingest(FACTS)
    facts = graph.sql("SELECT * FROM cekfa.facts ORDER BY fact_id")
    counts = cli("canonicalize", "--json").json
    assert counts["nouns"] == {"phrases": 11, "clusters": 10, "merged_clusters": 1, "merged_phrases": 2}
    assert (merged(graph), merged(graph, "relation")) == ([EINSTEIN], [{"was born in", "born in"}])
    canonical = dict(graph.sql("SELECT phrase, canonical FROM cekfa.clusters").rows)
    assert (canonical["Einstein"], canonical["Ulm"]) == ("Albert Einstein", "Ulm")
    assert graph.sql("SELECT * FROM cekfa.facts ORDER BY fact_id") == facts


def test_show_gives_the_reason_for_each_merge(people, cli):
    (cluster,) = cli("clusters", "show", "EINSTEIN", "--json").json
    first, second = cluster["members"]
    assert first == {"phrase": "Albert Einstein", "joined_to": None, "reason": None}
    assert second["joined_to"] == "Albert Einstein"
    assert second["reason"] in cli("clusters", "show").stdout
    assert "surname" in second["reason"]
    assert [found["kind"] for found in cli("clusters", "show", "--relations", "--json").json] == ["relation"]
    assert people.clusters.show("Ulm")[0].phrases == ("Ulm",)


def test_only_a_change_raises_the_revision(people):
    before = revision(people)
    people.canonicalize()
    assert revision(people) == before
    people.clusters.merge(*TWAIN)
    assert revision(people) == before + 1


def test_ids_stay_put_as_data_arrives_and_is_undone(people):
    query = "SELECT phrase, cluster_id FROM cekfa.clusters"
    before = dict(people.sql(query).rows)
    ingest = people.ingest(
        [("Curie", "studied", "radium"), ("Professor Albert Einstein", "liked", "sailing")]
    )
    people.canonicalize()
    after = dict(people.sql(query).rows)
    assert after.items() >= before.items()
    assert (after["Curie"], after["Professor Albert Einstein"]) == (before["Marie Curie"], before["Einstein"])
    people.ingests.undo(ingest.ingest_id)
    assert dict(people.sql(query).rows) == before


def test_corrections_act_at_once_outlive_later_runs_and_can_be_taken_back(people, cli):
    before = people.clusters.show()
    assert cli("clusters", "merge", "mark twain", "Samuel Clemens").status == 0
    assert cli("clusters", "separate", "Einstein", "Albert Einstein").status == 0
    assert merged(people) == [TWAIN]
    people.ingest([("Einstein", "was born in", "Ulm")])
    people.canonicalize()
    assert merged(people) == [TWAIN]
    assert [row["action"] for row in cli("clusters", "corrections", "--json").json] == ["merge", "separate"]
    assert cli("clusters", "merge", "Samuel Clemens", "Mark Twain", "--undo").status == 0
    assert cli("clusters", "separate", "Albert Einstein", "Einstein", "--undo").status == 0
    assert merged(people) == [EINSTEIN]
    assert people.clusters.show()[0].cluster_id == before[0].cluster_id
    assert people.clusters.corrections() == []


def test_a_phrase_separated_alone_joins_no_later_cluster(people):
    people.clusters.separate("Marie Curie")
    people.ingest([("Curie", "studied", "radium")])
    people.canonicalize()
    assert merged(people) == [EINSTEIN]


def test_a_correction_outlives_its_phrase(people):
    arrival = [("the Queen City", "is in", "Ohio")]
    ingest = people.ingest(arrival)
    people.clusters.merge("Hartford", "the Queen City")
    people.ingests.undo(ingest.ingest_id)
    assert merged(people) == [EINSTEIN]
    people.ingest(arrival)
    people.canonicalize()
    assert merged(people) == [EINSTEIN, {"Hartford", "the Queen City"}]


def test_relations_are_corrected_without_an_option(people):
    people.clusters.separate("born in", "was born in")
    assert merged(people, "relation") == []


def test_a_refused_correction_changes_nothing(people, cli):
    with pytest.raises(NotFoundError, match="no noun phrase 'wrote'"):
        people.clusters.merge("Ulm", "Warsaw", "wrote")
    with pytest.raises(UsageError, match="twice"):
        people.clusters.separate("Ulm", "ULM")
    with pytest.raises(NotFoundError, match="no such correction"):
        people.clusters.merge(*EINSTEIN, undo=True)
    assert cli("clusters", "merge", "Ulm").status == 2
    assert (people.clusters.corrections(), merged(people)) == ([], [EINSTEIN])


def test_imported_clusters_stand_for_the_phrases_that_they_name(people, cli, tmp_path):
    file = tmp_path / "mine.tsv"
    file.write_text("Mark Twain\tSamuel Clemens\tJosh\nEinstein\n")
    outcome = cli("clusters", "import", file, "--json")
    assert outcome.json == {"clusters": 2, "phrases": 3, "unknown": ["Josh"]}
    assert "Josh" in outcome.stderr
    people.canonicalize()
    assert merged(people) == [TWAIN]
    assert people.clusters.show("Samuel Clemens")[0].canonical == "Mark Twain"
    assert cli("clusters", "import", "--clear").status == 1
    assert cli("clusters", "import", "--clear", "--yes").status == 0
    assert merged(people) == [EINSTEIN]


def test_imports_add_up_and_groups_that_share_a_phrase_are_one(graph):
    graph.ingest(FACTS)
    graph.clusters.import_([sorted(TWAIN)])
    graph.clusters.import_([["Ulm", "Warsaw"], ["Hartford", "warsaw"], ["wrote", "played"]])
    with pytest.raises(InputError, match="none of these"):
        graph.clusters.import_([["x", "y"]])
    assert merged(graph) == [{"Hartford", "Ulm", "Warsaw"}, TWAIN]
    assert merged(graph, "relation") == [{"wrote", "played"}]


def test_training_canonicalizes_what_is_new_unless_clusters_are_supplied(graph, benchmark):
    ingest = graph.ingest(benchmark)
    graph.ingest(FACTS[:3])
    graph._canonicalize_new()
    assert merged(graph) == [TWAIN]
    graph.ingests.undo(ingest.ingest_id)
    graph.ingest(FACTS)
    assert merged(graph) == []
    graph._canonicalize_new()
    assert merged(graph) == [EINSTEIN]


def test_canonicalize_sets_a_folders_clusters_aside_until_it_is_undone(graph, cli, benchmark):
    graph.ingest(benchmark)
    assert "--undo" in cli("canonicalize").stderr
    graph._canonicalize_new()
    assert merged(graph) == [EINSTEIN]
    graph.canonicalize(undo=True)
    graph._canonicalize_new()
    assert (merged(graph), merged(graph, "relation")) == ([TWAIN], [])


def test_evaluate_reads_the_folders_gold_clusters(graph, cli, benchmark):
    graph.ingest(benchmark)
    scores = cli("clusters", "evaluate", "--json").json
    assert scores["pairwise"] == {"precision": 1, "recall": 0.5, "f1": pytest.approx(2 / 3)}
    assert (scores["labelled"], scores["clusters"], scores["gold_clusters"]) == (11, 10, 9)
    assert cli("clusters", "evaluate", "--gold", benchmark / "gold_npclust.txt", "--json").json == scores
    assert "recall" in cli("clusters", "evaluate").stdout


def test_evaluate_takes_relation_gold_and_needs_some_label(people, tmp_path):
    file = tmp_path / "gold.json"
    file.write_text(
        json.dumps({"birthplace": {"rp": ["was born in", "born in", "hails from"], "rrp": ["wrote"]}})
    )
    scores = people.clusters.evaluate(file)
    assert (scores.micro.f1, scores.labelled, scores.unlabelled) == (1, 3, 3)
    with pytest.raises(NotFoundError, match="--gold"):
        people.clusters.evaluate()
    file.write_text(json.dumps([["x", "y"]]))
    with pytest.raises(InputError, match="has a label"):
        people.clusters.evaluate(file)


def test_graphs_keep_their_clusters_to_themselves(people, cli, tmp_path):
    file = tmp_path / "facts.tsv"
    file.write_text("".join("\t".join(fact) + "\n" for fact in FACTS))
    cli("ingest", file, "--graph", "other")
    assert cli("clusters", "merge", *TWAIN, "--graph", "other").status == 0
    assert merged(people) == [EINSTEIN]
    people.graphs.delete("other")
    assert people.sql("SELECT count(*) FROM cekfa_private.cluster_rules").rows[0][0] == 0
    assert merged(people) == [EINSTEIN]
