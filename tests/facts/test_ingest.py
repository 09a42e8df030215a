import csv
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import cekfa
from cekfa.core.phrases import MAX_PHRASE_LENGTH
from cekfa.store import staging

HEADER = "head|relation|tail|confidence|sentence"


def counts(summary):
    assert summary.rows == summary.added + summary.duplicates + summary.rejected
    return summary.added, summary.duplicates, summary.rejected


def test_several_paths_are_one_ingest(cli, write, triples):
    first = write("a.tsv", "ada|wrote|notes", "ada|knew|babbage", "ada||nobody")
    second = write("b.csv", "subject,predicate,object", "ada,wrote,notes", "babbage,designed,an engine")
    summary = cli("ingest", first, second, "--json").json
    assert [summary[key] for key in ("rows", "added", "duplicates", "rejected")] == [5, 3, 1, 1]
    assert triples() == [
        ("ada", "wrote", "notes"),
        ("ada", "knew", "babbage"),
        ("babbage", "designed", "an engine"),
    ]
    [listed] = cli("ingests", "list", "--json").json
    assert (listed["ingest_id"], listed["rows"]) == (summary["ingest_id"], 5)
    assert listed["files"] == [str(first), str(second)]


def test_the_library_takes_generators_lists_of_paths_and_mappings(graph, write, triples):
    graph.ingest((f"n{number}", "precedes", f"n{number + 1}") for number in range(2))
    graph.ingest([write("a.tsv", "ada|wrote|notes")], [{"head": "x", "relation": "is", "tail": "y"}])
    assert [head for head, _, _ in triples()] == ["n0", "n1", "ada", "x"]
    assert graph.ingest([]).ingest_id is None
    with pytest.raises(cekfa.UsageError, match="not int"):
        graph.ingest(7)


def test_standard_input(cli, graph):
    assert cli("ingest", "-", "--json", stdin="ada\twrote\tnotes\n").json["added"] == 1
    assert graph.sql("SELECT file, line FROM cekfa.sources").rows == (("stdin", 1),)


def test_a_file_that_cannot_be_read_changes_nothing(cli, graph, write, tmp_path):
    broken = tmp_path / "broken.tsv"
    broken.write_bytes(b"a\tb\tc\n" * 300_000 + b"caf\xe9\tis\there\n")
    for bad in (broken, tmp_path / "missing.tsv"):
        outcome = cli("ingest", write("good.tsv", "ada|wrote|notes"), bad)
        assert outcome.status == 1
        assert bad.name in outcome.stderr
    assert graph.graphs.list() == []


def test_an_error_in_the_callers_generator_reaches_the_caller(graph):
    def failing():
        yield "ada", "wrote", "notes"
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        graph.ingest(failing())
    assert graph.ingest([("ada", "wrote", "notes")]).added == 1


def test_bad_rows_are_named_and_written_out(cli, write, triples, tmp_path):
    path = write("a.tsv", "ada|wrote|notes", *(f"=row {number}|is|" for number in range(12)), "x|is|y")
    outcome = cli("ingest", path)
    assert f"{path}, line 2: the tail is empty" in outcome.stderr
    assert "And 2 more" in outcome.stderr
    assert len(triples()) == 2
    cli("ingest", path, "--rejected", tmp_path / "rejected.csv")
    rows = list(csv.DictReader((tmp_path / "rejected.csv").read_text().splitlines()))
    assert [int(row["line"]) for row in rows] == list(range(2, 14))
    assert rows[0]["text"].startswith("'=row 0")


def test_the_rejected_rows_never_replace_an_input(cli, write):
    path = write("a.tsv", "ada|wrote|notes")
    assert cli("ingest", path, "--rejected", path).status == 2
    assert path.read_text() == "ada\twrote\tnotes\n"


def test_strict_loads_nothing_and_still_lists_the_bad_rows(cli, write, triples, tmp_path):
    path = write("a.tsv", "ada|wrote|notes", "ada|knew|", "x|is|y")
    outcome = cli("ingest", path, "--strict", "--rejected", tmp_path / "rejected.tsv")
    assert outcome.status == 1
    assert "line 2" in outcome.stderr
    assert triples() == []
    assert "the tail is empty" in (tmp_path / "rejected.tsv").read_text()


def test_a_file_with_no_sound_row_is_a_failure(cli, graph, write):
    outcome = cli("ingest", write("a.tsv", "head|relation|tail", "ada|knew|", "|is|y"))
    assert outcome.status == 1
    assert "2 rejected" in outcome.stdout
    assert graph.graphs.list() == []


def test_a_dry_run_gives_the_true_counts(cli, graph, write, state):
    path = write("a.tsv", "ada|wrote|notes", "Ada|knew|babbage", "ada|knew|Babbage", "x||y")
    assert "read as tsv" in cli("ingest", path, "--dry-run").stdout
    assert graph.graphs.list() == []
    graph.ingest([("ada", "wrote", "notes")])
    before = state()
    rehearsal = graph.ingest(path, dry_run=True)
    assert state() == before
    assert rehearsal.ingest_id is None
    assert rehearsal.files[0].first_facts[1] == ("Ada", "knew", "babbage")
    assert counts(rehearsal) == counts(graph.ingest(path)) == (1, 2, 1)


def test_filters_count_as_rejections_and_do_not_trip_strict(graph, write, triples):
    path = write(
        "a.tsv",
        HEADER,
        "He|left|town|0.9|",
        "US|has|states|0.5|",
        "ada|saw|it|0.9|",
        "a|is|b|0.49|",
        "c|is|d||",
    )
    assert graph.ingest(path, dry_run=True).pronoun_share == pytest.approx(1 / 5)
    summary = graph.ingest(path, skip_pronouns=True, min_confidence=0.5, strict=True)
    assert (counts(summary), summary.skipped) == ((2, 0, 3), 3)
    assert triples() == [("US", "has", "states"), ("c", "is", "d")]


def test_the_summary_names_the_options_that_may_help(cli, write):
    lines = ("was born in|he|ulm", "is the capital of|paris|france", "is part of|ulm|germany")
    path = write("a.tsv", *lines)
    assert "--columns relation,head,tail" in cli("ingest", path, "--dry-run").stderr
    outcome = cli("ingest", path, "--columns", "relation,head,tail")
    assert "--columns" not in outcome.stderr
    assert "33% of the rows have a pronoun as head. --skip-pronouns" in outcome.stdout


def test_a_phrase_is_shown_as_first_spelled_and_sources_keep_their_own(graph, triples):
    graph.ingest(
        [("Caf\u00e9  Nero", "Is In", "London"), ("london", "is in", "US"), ("london", "is in", "us")]
    )
    graph.ingest([("CAFE\u0301 NERO", "is in", "LONDON")])
    assert triples() == [
        ("Café Nero", "Is In", "London"),
        ("London", "Is In", "US"),
        ("London", "Is In", "us"),
    ]
    spellings = graph.sql("SELECT head_as_read FROM cekfa.sources WHERE line = 1 ORDER BY ingest_id").rows
    assert spellings == (("Caf\u00e9  Nero",), ("CAFE\u0301 NERO",))


def test_spellings_that_the_client_has_forgotten_find_their_phrase_again(graph, triples, monkeypatch):
    monkeypatch.setattr(staging, "_REMEMBERED_SPELLINGS", 3)
    monkeypatch.setattr(staging, "_BATCH_ROWS", 4)
    rows = [(f"N{number % 7}", "is", f"n{number % 5}") for number in range(40)]
    assert counts(graph.ingest(rows)) == (35, 5, 0)
    assert [(head.lower(), tail.lower()) for head, _, tail in triples()] == [
        (head.lower(), tail) for head, _, tail in rows[:35]
    ]
    assert graph.status().nouns == 7


def test_awkward_text_is_stored_as_it_is(graph, triples):
    longest = "".join(map(chr, random.Random(0).sample(range(0x4E00, 0x9000), MAX_PHRASE_LENGTH)))
    rows = [(longest, "\\N", "'); DROP TABLE facts; --"), ("null", "%s :x", "back\\slash")]
    assert graph.ingest(rows).added == 2
    assert triples() == rows
    assert graph.facts(longest)[0].relation == "\\N"


def test_mentions_count_distinct_sentences(graph, write):
    def mentions():
        return graph.facts("ada")[0].mentions

    graph.ingest(write("a.tsv", "ada|wrote|notes", "ada|wrote|notes"))
    assert mentions() == 1
    graph.ingest(write("b.tsv", HEADER, *(f"ada|wrote|notes|1|{text}" for text in ("One.", "Two.", "One."))))
    assert mentions() == 2
    graph.ingest(write("c.tsv", HEADER, "ada|wrote|notes|1|Two.", "ada|wrote|notes|1|Three."))
    assert mentions() == 3


def test_a_file_delivered_again_changes_nothing(graph, write, state, monkeypatch):
    path = write("a.tsv", HEADER, "ada|wrote|notes|0.5|She wrote.", "ada|wrote|notes||", "x|is|y|1|")
    assert counts(graph.ingest(path, path)) == (2, 4, 0)
    before = state()
    assert len(before["sources"]) == 3
    monkeypatch.chdir(path.parent)
    again = graph.ingest("./a.tsv")
    assert (again.ingest_id, counts(again)) == (None, (0, 3, 0))
    assert state() == before
    assert len(graph.ingests.list()) == 1


def test_a_grown_file_adds_only_its_new_rows(graph, write):
    lines = [HEADER, "ada|wrote|notes|0.5|She wrote."]
    first = graph.ingest(write("a.tsv", *lines))
    second = graph.ingest(write("a.tsv", *lines, "x|is|y|1|It is."))
    assert counts(second) == (1, 1, 0)
    rows = graph.sql(
        "SELECT line, ingest_id, mentions FROM facts JOIN sources USING (fact_id) ORDER BY 1"
    ).rows
    assert rows == ((2, first.ingest_id, 1), (3, second.ingest_id, 1))


def test_an_attribution_stays_with_its_source(graph, write):
    sentence = "The mayor said that the bridge is safe."
    graph.ingest(write("ollie.txt", sentence, "0.92: (the bridge; is; safe)[attrib=The mayor said]"))
    [source] = graph.sources([fact.fact_id for fact in graph.facts("The Bridge")])
    assert (source.line, source.confidence, source.sentence) == (2, 0.92, sentence)
    assert "The mayor said" in source.context


def test_overlapping_ingests_lose_and_double_nothing(graph, triples):
    def load(start):
        return graph.ingest([(f"n{number}", "is", f"n{number + 1}") for number in range(start, start + 300)])

    with ThreadPoolExecutor(4) as pool:
        summaries = list(pool.map(load, range(0, 400, 100)))
    assert sum(summary.added for summary in summaries) == len(set(triples())) == len(triples()) == 600
    assert graph.status().nouns == 601


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("reverb_18col.tsv", 485),
        ("openie5_column.tsv", 762),
        ("clausie.txt", 2165),
        ("ollie_tabbed.tsv", 129),
    ],
)
def test_real_extractor_files_load_once(graph, data, name, rows):
    first = graph.ingest(data / "extractor-files" / name)
    assert sum(counts(first)) == rows
    assert graph.sql("SELECT count(*) FROM cekfa.sources").rows == ((rows - first.rejected,),)
    assert graph.ingest(data / "extractor-files" / name).ingest_id is None
