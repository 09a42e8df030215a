import pytest

import cekfa
from cekfa.store import graphs, rejections

WROTE = {"head": "ada", "relation": "wrote", "tail": "notes"}
KNEW = {"head": "ADA", "relation": "knew", "tail": "Babbage"}
ORIGINS = "SELECT relation, origin FROM cekfa.facts ORDER BY fact_id"


@pytest.fixture(autouse=True)
def first(graph):
    return graph.ingest([("Ada", "wrote", "notes", 0.5, "She wrote notes."), ("Ada", "is", "a countess")])


def rejected_keys(graph):
    with graph._database.read() as connection:
        return rejections.rejected_keys(connection, graphs.require_graph(connection, graph.name).id)


def test_an_accepted_fact_joins_the_graph_until_it_is_cleared(cli, graph, state):
    before = state()
    options = [part for name, value in KNEW.items() for part in (f"--{name}", value)]
    outcome = cli("review", "accept", *options)
    assert "Accepted (Ada; knew; Babbage)" in outcome.stdout
    assert "no phrase 'Babbage'" in outcome.stderr
    assert graph.review.accept(**KNEW).change is None
    assert graph.sql(ORIGINS).rows[2:] == (("knew", "accepted"),)
    assert [row["verdict"] for row in cli("review", "list", "--json").json] == ["accepted"]
    assert cli("review", "clear", *options, "--json").json["change"] == "removed"
    assert state() == before


def test_rejecting_an_extracted_fact_withdraws_it_until_it_is_cleared(graph, state, triples):
    before = state()
    assert graph.review.reject(**WROTE).change == "removed"
    assert triples() == [("Ada", "is", "a countess")]
    assert [len(rows) for rows in state().values()] == [1, 1, 3]
    assert rejected_keys(graph) == {("ada", "wrote", "notes")}
    assert graph.review.clear(**WROTE).previous == "rejected"
    assert state() == before
    assert rejected_keys(graph) == set()


def test_a_verdict_replaces_the_one_before(graph):
    for triple in (WROTE, KNEW):
        graph.review.accept(**triple)
        graph.review.reject(**triple)
    assert graph.sql(ORIGINS).rows == (("is", "extracted"),)
    graph.review.accept(**WROTE)
    graph.review.clear(**KNEW)
    assert graph.sql(ORIGINS).rows == (("wrote", "extracted"), ("is", "extracted"))
    assert graph.sql("SELECT relation, verdict FROM cekfa.verdicts").rows == (("wrote", "accepted"),)


def test_a_later_file_does_not_bring_a_rejected_fact_back(graph, write, state):
    graph.review.reject(**WROTE)
    graph.review.reject(**KNEW)
    before = state()
    summary = graph.ingest(write("b.tsv", "ada|wrote|NOTES", "ada|knew|babbage"))
    assert (summary.added, summary.duplicates, summary.withheld) == (1, 1, 2)
    assert state() == before
    graph.review.clear(**KNEW)
    graph.review.clear(**WROTE)
    assert [fact.tail for fact in graph.facts("ada")] == ["notes", "a countess", "babbage"]


def test_an_acceptance_supports_a_fact_through_an_undo(graph, first, state):
    graph.review.accept(**KNEW)
    before = state()
    later = graph.ingest([tuple(KNEW.values())])
    assert graph.sql(ORIGINS).rows[2] == ("knew", "extracted")
    graph.ingests.undo(later.ingest_id)
    assert state() == before
    graph.review.accept(**WROTE)
    graph.ingests.undo(first.ingest_id)
    assert graph.sql(ORIGINS).rows == (("wrote", "accepted"), ("knew", "accepted"))


def test_a_rejection_outlives_its_fact_and_phrases(graph, first, triples):
    graph.review.reject(**WROTE)
    graph.ingests.undo(first.ingest_id)
    assert graph.sql("SELECT * FROM cekfa_private.phrases").rows == ()
    assert graph.ingest([tuple(WROTE.values())]).withheld == 1
    assert triples() == []


@pytest.mark.parametrize("tail", ["", "  ", "a\0b", "x" * 2001])
def test_an_impossible_phrase_is_refused(graph, tail):
    with pytest.raises(cekfa.UsageError, match="The tail"):
        graph.review.accept(head="ada", relation="wrote", tail=tail)
    assert graph.review.list() == []


def test_a_mistyped_graph_is_not_created(graph):
    with cekfa.open(graph="defualt") as other, pytest.raises(cekfa.NotFoundError, match="default"):
        other.review.accept(**WROTE)
