import pytest


@pytest.fixture
def write(tmp_path):
    """`write("a.tsv", "head|relation|tail", ...)` makes a file with tabs for bars, and gives its path."""

    def make(name, *lines):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(line.replace("|", "\t") + "\n" for line in lines), encoding="utf-8")
        return path

    return make


@pytest.fixture
def triples(graph):
    """`triples()` gives the facts of every graph, in order of arrival."""
    return lambda: list(graph.sql("SELECT head, relation, tail FROM cekfa.facts ORDER BY fact_id").rows)


@pytest.fixture
def state(graph):
    """`state()` gives all that the views show of facts, sources and phrases."""
    views = ("facts", "sources", "phrases")
    return lambda: {
        view: graph.sql(f"SELECT * FROM cekfa.{view} AS v ORDER BY v::text").rows for view in views
    }


@pytest.fixture
def care_folder(write):
    """A small benchmark in CaRe's layout. It repeats rows, and numbers `May` and `may` apart."""
    nouns = ["May", "may", "spring", "a verb", "june", "summer", "theresa may"]
    write("care/ent2id.txt", "7", *(f"{noun}|{number}" for number, noun in enumerate(nouns)))
    write("care/rel2id.txt", "3", "is in|0", "is|1", "follows|2")
    write("care/train_trip.txt", "4", "0|0|2", "1|1|3", "0|0|2", "6|1|3")
    write("care/valid_trip.txt", "1", "4|2|0")
    write("care/test_trip.txt", "3", "4|0|5", "4|0|5", "0|0|2")
    write("care/cesi_npclust.txt", "0|2|0|6", "6|2|0|6", *(f"{n}|1|{n}" for n in range(1, 6)))
    path = write("care/gold_npclust.txt", "2|2|2|5", "5|2|2|5", *(f"{n}|1|{n}" for n in (0, 1, 3, 4, 6)))
    return path.parent
