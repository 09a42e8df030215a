import shutil

HELD_OUT = "SELECT split, head, relation, tail FROM cekfa_private.held_out ORDER BY split, id"
GOLD = """
    SELECT array_agg(text ORDER BY text) FROM cekfa_private.gold_clusters
    JOIN cekfa_private.phrases ON id = phrase_id GROUP BY label HAVING count(*) > 1
"""


def test_held_out_rows_keep_their_repeats_and_stay_out_of_the_views(graph, care_folder, triples):
    summary = graph.ingest(care_folder)
    assert (summary.rows, summary.added, summary.duplicates, summary.valid, summary.test) == (4, 3, 1, 1, 3)
    assert triples() == [("May", "is in", "spring"), ("may", "is", "a verb"), ("theresa may", "is", "a verb")]
    assert graph.sql(HELD_OUT).rows == (
        ("test", "june", "is in", "summer"),
        ("test", "june", "is in", "summer"),
        ("test", "May", "is in", "spring"),
        ("valid", "june", "follows", "May"),
    )
    assert graph.sql("SELECT * FROM cekfa.phrases WHERE phrase IN ('june', 'follows')").rows == ()


def test_supplied_clusters_are_in_force_and_gold_ones_are_not(graph, care_folder):
    graph.ingest(care_folder)
    merged = (
        "SELECT array_agg(phrase ORDER BY phrase) FROM cekfa.clusters GROUP BY cluster_id HAVING count(*) > 1"
    )
    assert graph.sql(merged).rows == ((["May", "theresa may"],),)
    assert graph.sql(GOLD).rows == ((["spring", "summer"],),)


def test_a_later_file_finds_the_spelling_that_the_benchmark_keeps_apart(graph, care_folder):
    graph.ingest(care_folder)
    assert graph.ingest([("May", "is in", "spring"), ("MAY", "is", "a verb")]).added == 0
    assert [fact.tail for fact in graph.facts("May")] == ["spring"]
    assert [fact.tail for fact in graph.facts("MAY")] == ["a verb"]


def test_a_folder_delivered_again_or_copied_doubles_no_held_out_row(graph, care_folder, tmp_path):
    first = graph.ingest(care_folder)
    before = graph.sql(HELD_OUT).rows
    assert graph.ingest(care_folder).ingest_id is None
    copy = graph.ingest(shutil.copytree(care_folder, tmp_path / "copy"))
    assert graph.sql(HELD_OUT).rows == before
    graph.ingests.undo(first.ingest_id)
    assert graph.sql(HELD_OUT).rows == before
    assert graph.sql(GOLD).rows == ((["spring", "summer"],),)
    graph.ingests.undo(copy.ingest_id)
    for table in ("held_out", "gold_clusters", "supplied_clusters", "phrases"):
        assert graph.sql(f"SELECT * FROM cekfa_private.{table}").rows == ()


def test_changed_gold_clusters_are_recorded_and_can_be_undone(graph, care_folder, write):
    graph.ingest(care_folder)
    write("care/gold_npclust.txt", "0|2|0|4", "4|2|0|4")
    changed = graph.ingest(care_folder)
    assert graph.sql(GOLD).rows == ((["May", "june"],),)
    graph.ingests.undo(changed.ingest_id)
    assert graph.sql(GOLD).rows == ((["spring", "summer"],),)


def test_a_held_out_spelling_gives_way_to_a_facts(graph, write, state):
    write("plain/train.tsv", "ada|wrote|notes")
    graph.ingest(write("plain/test.tsv", "ADA|knew|BABBAGE").parent)
    before = state()
    later = graph.ingest([("Babbage", "wrote", "notes")])
    assert [fact.head for fact in graph.facts("notes")] == ["ada", "Babbage"]
    graph.ingests.undo(later.ingest_id)
    assert state() == before
    assert graph.sql("SELECT text, known FROM cekfa_private.phrases WHERE key = 'babbage'").rows == (
        ("BABBAGE", False),
    )


def test_filters_leave_held_out_rows_alone(graph, write):
    write("plain/train.tsv", "he|wrote|notes", "ada|wrote|notes")
    summary = graph.ingest(write("plain/test.tsv", "he|knew|ada").parent, skip_pronouns=True)
    assert (summary.added, summary.rejected, summary.test) == (1, 1, 1)


def test_reverb45k_keeps_its_ids_distinct(graph, data):
    summary = graph.ingest(data / "reverb" / "ReVerb45K")
    assert (summary.rows, summary.duplicates, summary.valid, summary.test) == (35_970, 28, 3598, 5395)
    nouns = (
        "SELECT count(*), count(*) FILTER (WHERE NOT known) FROM cekfa_private.phrases WHERE kind = 'noun'"
    )
    assert graph.sql(nouns).rows == ((27_008, 37),)
    assert graph.sql("SELECT count(*) FROM cekfa_private.gold_clusters").rows == ((27_008,),)
