import json
from pathlib import Path

import pytest
from reading import read_path

from cekfa.core.answers import Query
from cekfa.core.errors import InputError
from cekfa.formats.clusters import read_clusters, read_gold
from cekfa.formats.queries import read_queries

EXAMPLES = Path(__file__).parents[2] / "examples"
GROUPS = [["new york, ny", "nyc"], ["bill gates", "gates"]]


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "file"
        path.write_text(content, encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize(
    "content",
    ["ada\twrote\t?\n?\tis in\tparis\n", "Relation;Head;Tail\r\nwrote;ada; ?\r\n\r\nis in;?;paris\r\n"],
)
def test_queries_ask_for_either_side(file, content):
    assert list(read_queries(file(content))) == [
        Query("ada", "wrote", "tail"),
        Query("paris", "is in", "head"),
    ]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("a,b,c", "has no unknowns"),
        ("?,b,?", "has two unknowns"),
        ("a,?,c", "a relation cannot be predicted"),
        ("a,b,", "the tail is empty"),
    ],
)
def test_a_row_that_is_no_query_is_refused_with_its_line(file, row, problem):
    with pytest.raises(InputError, match=f"line 2: {problem}"):
        list(read_queries(file(f"a,b,?\n{row}\n")))


def test_an_unclear_query_file_is_not_told_to_use_an_option_of_ingest(file):
    with pytest.raises(InputError, match=r"4 columns: 'a', 'b', '\?', 'd'\. Write each query"):
        list(read_queries(file("a,b,?,d\n")))


def test_the_example_queries_ask_what_the_example_graph_leaves_open():
    reading = read_path(EXAMPLES / "graph.tsv")
    assert len(set(reading.facts)) == len(reading.facts) > 300
    assert reading.rejections == []
    queries = list(read_queries(EXAMPLES / "queries.tsv"))
    assert {query.relation for query in queries} <= {relation for _, relation, _ in reading.facts}
    assert ("bill gates", "is the founder of", "microsoft") not in reading.facts


@pytest.mark.parametrize(
    "content",
    [
        "new york, ny\tnyc\n\nbill gates\tgates\t\n",
        '"new york, ny",nyc\nbill gates,gates\n',
        "new york, ny;nyc\nbill gates;gates\n",
        "new york, ny\t1\nbill gates\t2\nnyc\t1\ngates\t2\n",
        "My aliases\nPhrase\tCanonical\nnyc\tnew york, ny\ngates\tbill gates\n",
        "cluster_id;kind;phrase;canonical\n7;noun;nyc;new york, ny\n7;noun;new york, ny;new york, ny\n"
        "8;noun;gates;bill gates\n8;noun;bill gates;bill gates\n",
        "cluster_id;phrase;canonical\n7;new york, ny;t\n7;nyc;f\n8;bill gates;True\n8;gates;False\n",
        json.dumps(GROUPS),
        "\n".join(map(json.dumps, GROUPS)),
        json.dumps({group[0]: group[1:] for group in GROUPS}),
        json.dumps({alias: canonical for canonical, alias in GROUPS}),
        json.dumps({"clusters": [{"canonical": group[0], "phrases": group[::-1]} for group in GROUPS]}),
        json.dumps([{"phrase": phrase, "cluster": index} for index in (0, 1) for phrase in GROUPS[index]]),
    ],
)
def test_clusters_come_with_their_canonical_phrase_first(file, content):
    assert read_clusters(file(content)) == GROUPS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no clusters"),
        ("a\tb\nc\0\td\n", "line 2: holds a NUL"),
        ('[["a", null]]', "other than text"),
        ("phrase,cluster\nnew york, ny,1\n", "line 2"),
        ("0\t2\t0\t1\n", "ent2id.txt: cannot be opened"),
    ],
)
def test_a_bad_cluster_file_is_refused(file, content, message):
    with pytest.raises(InputError, match=message):
        read_clusters(file(content))


def test_entity_links_are_labels_and_null_is_none(file):
    records = [
        {"triple": ["Gates", "left", "school"], "true_link": {"subject": "/m/1", "object": "NULL"}},
        {"triple": ["Bill Gates", "is not", "Gates"], "true_link": {"subject": "/m/1", "object": "/m/2"}},
    ]
    assert read_gold(file("\n".join(map(json.dumps, records)))) == (
        "noun",
        {"Gates": {"/m/1", "/m/2"}, "Bill Gates": {"/m/1"}},
    )


def test_each_direction_of_a_gold_relation_is_a_label(file):
    gold = {"owns": {"rp": ["has"], "rrp": ["is of"]}, "part": {"rp": ["is of"], "inverse_rp": ["has"]}}
    assert read_gold(file(json.dumps(gold))) == (
        "relation",
        {"has": {"owns/forward", "part/inverse"}, "is of": {"owns/inverse", "part/forward"}},
    )


def test_a_users_gold_file_has_the_kind_that_they_name(file):
    assert read_gold(file("bought\tacquired\n"), kind="relation")[0] == "relation"
