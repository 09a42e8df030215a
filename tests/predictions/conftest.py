"""The example graph, trained once. Each test gets a copy of its database."""

import itertools
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

import cekfa

_numbers = itertools.count()


@pytest.fixture(scope="session")
def example():
    return Path(__file__).parents[2] / "examples" / "graph.tsv"


@pytest.fixture(scope="session")
def example_facts(example):
    return [tuple(line.split("\t")) for line in example.read_text().splitlines()]


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """A settings file for tests in which quality is not the point."""
    path = tmp_path_factory.mktemp("settings") / "quick.toml"
    path.write_text(
        """
        encoder = {dimensions = 32, hidden = 32, schedule = {epochs = 1, min_steps = 5}}
        [evidence]
        schedule = {epochs = 1, min_steps = 5}
        paraphrase_schedule = {epochs = 1, min_steps = 5}
        """
    )
    return path


@pytest.fixture(scope="session")
def trained_original(new_database, example):
    url = new_database()
    with cekfa.open(url) as graph:
        graph.ingest(example)
        graph.train(config={"encoder": {"dimensions": 64, "hidden": 64}})
    return url


@pytest.fixture
def trained_url(trained_original, monkeypatch):
    original, name = conninfo_to_dict(trained_original)["dbname"], f"trained_{next(_numbers)}"
    url = trained_original.replace(f"/{original}?", f"/{name}?")
    monkeypatch.setenv("CEKFA_DATABASE_URL", url)
    with psycopg.connect(trained_original, dbname="postgres", autocommit=True) as administrator:
        administrator.execute(f"CREATE DATABASE {name} TEMPLATE {original}")
        yield url
        administrator.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def trained(trained_url):
    with cekfa.open() as graph:
        yield graph


@pytest.fixture
def sql(trained_url):
    """`sql(query, *values)` gives a list of tuples, as the owner of `trained`'s database."""
    with psycopg.connect(trained_url, autocommit=True) as connection:

        def run(query, *values):
            cursor = connection.execute(query, values or None)
            return cursor.fetchall() if cursor.description else None

        yield run


@pytest.fixture
def benchmark_folder(tmp_path, example_facts):
    """`benchmark_folder(name, test, gold)` writes the example graph in CaRe's layout."""

    def write(name, test, gold=()):
        splits = {
            "train": [fact for number, fact in enumerate(example_facts) if number % 10],
            "valid": example_facts[::10],
            "test": test,
        }
        facts = [*test, *example_facts]  # the test facts' phrases get the first ids
        nouns = {
            noun: id for id, noun in enumerate(dict.fromkeys(end for fact in facts for end in fact[::2]))
        }
        relations = {relation: id for id, relation in enumerate(dict.fromkeys(fact[1] for fact in facts))}
        groups = {noun: group for group in gold for noun in group}
        files = {
            "ent2id.txt": nouns.items(),
            "rel2id.txt": relations.items(),
            "gold_npclust.txt": [
                (id, len(group), *(nouns[member] for member in group))
                for noun, id in nouns.items()
                for group in [groups.get(noun, [noun])]
            ],
        } | {
            f"{split}_trip.txt": [
                (nouns[head], relations[relation], nouns[tail]) for head, relation, tail in rows
            ]
            for split, rows in splits.items()
        }
        folder = tmp_path / name
        folder.mkdir()
        for file, rows in files.items():
            (folder / file).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        return folder

    return write
