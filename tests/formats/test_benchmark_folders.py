import gzip

import pytest
from reading import FACTS, collect, tabbed

from cekfa.core.errors import InputError
from cekfa.core.phrases import phrase_key
from cekfa.core.rows import Row
from cekfa.formats import open_delivery
from cekfa.formats.clusters import read_gold
from cekfa.formats.hints import likelier_columns

CARE = {
    "ent2id.txt": "4\nMay\t0\nmay\t1\n1998\t2\ntheresa may\t3\n",
    "rel2id.txt": "1\nis in\t0\n",
    "train_trip.txt": "3\n0\t0\t2\n1\t0\t2\n9\t0\t2\n",
    "test_trip.txt": "1\n3\t0\t2\n",
    "cesi_npclust.txt": "0\t2\t0\t1\n1\t2\t0\t1\n2\t1\t2\n3\t1\t3\n",
    "gold_npclust.txt": "0\t2\t0\t3\n3\t2\t0\t3\n1\t1\t1\n2\t1\t2\n",
}


@pytest.fixture
def care(tmp_path):
    for name, content in CARE.items():
        (tmp_path / name).write_text(content)
    return tmp_path


def splits(folder, **options):
    with open_delivery(folder, **options) as delivery:
        return delivery, {table.split: collect(table) for table in delivery.tables}


def test_ids_become_phrases_and_clusters(care):
    delivery, readings = splits(care)
    assert readings["train"].facts == [("May", "is in", "1998"), ("may", "is in", "1998")]
    assert readings["train"].reasons == {4: "has an id that ent2id.txt lacks"}
    assert readings["test"].facts == [("theresa may", "is in", "1998")]
    assert delivery.supplied_clusters == [["May", "may"], ["1998"], ["theresa may"]]
    assert delivery.gold_clusters == [["May", "theresa may"], ["may"], ["1998"]]


def test_spellings_with_different_ids_get_different_keys(care):
    keys = splits(care)[0].distinct_keys
    assert list(keys) == [("noun", "May")]
    assert keys["noun", "May"] != phrase_key(keys["noun", "May"])


def test_the_gold_file_is_read_with_the_ids_beside_it(care):
    kind, labels = read_gold(care / "gold_npclust.txt")
    assert kind == "noun"
    assert labels["May"] == labels["theresa may"] != labels["may"]
    assert read_gold(care) == (kind, labels)


def test_a_file_of_ids_is_not_taken_for_phrases(care):
    with pytest.raises(InputError, match="Give its folder"):
        splits(care / "train_trip.txt")


@pytest.mark.parametrize(
    ("name", "content"),
    [("ent2id.txt", "a\t0\nb\t0\n"), ("rel2id.txt", "1\nis in\n"), ("cesi_npclust.txt", "\n0 2 0")],
)
def test_a_damaged_id_file_is_refused_with_its_line(care, name, content):
    (care / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}, line 2"):
        splits(care)


def test_splits_may_have_any_format_and_take_the_columns(tmp_path):
    (tmp_path / "train.txt").write_text("r\ta\tb\n")
    (tmp_path / "dev.jsonl").write_text('["r", "c", "d"]\n')
    (tmp_path / "TEST.csv.gz").write_bytes(gzip.compress(b"r,e,f\n"))
    (tmp_path / "train.py").write_text("")
    readings = splits(tmp_path, columns="relation,head,tail")[1]
    assert {split: reading.facts for split, reading in readings.items()} == {
        "train": [("a", "r", "b")],
        "valid": [("c", "r", "d")],
        "test": [("e", "r", "f")],
    }


@pytest.mark.parametrize(
    ("names", "message"),
    [(["facts.tsv"], "needs a file such as train"), (["train.tsv", "train.txt"], "Keep one")],
)
def test_a_folder_needs_one_training_file(tmp_path, names, message):
    for name in names:
        (tmp_path / name).write_text(tabbed(FACTS))
    with pytest.raises(InputError, match=message):
        splits(tmp_path)


@pytest.mark.parametrize(
    "facts",
    [
        FACTS,
        [("pen", "UsedFor", "writing"), ("pen", "AtLocation", "desk"), ("dog", "IsA", "pet")],
        [(f"Q{index}", f"P{index % 3}", f"Q{index + 1}") for index in range(40)],
    ],
)
def test_relations_outside_the_middle_are_noticed(facts):
    assert likelier_columns([Row(1, h, r, t) for h, r, t in facts]) is None
    assert likelier_columns([Row(1, r, h, t) for h, r, t in facts]) == "relation,head,tail"
    assert likelier_columns([Row(1, h, t, r) for h, r, t in facts]) == "head,tail,relation"


def test_a_file_about_one_subject_gets_no_hint():
    assert (
        likelier_columns([Row(1, "ada", f"property {index}", f"value {index}") for index in range(40)])
        is None
    )
