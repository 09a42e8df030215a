import json
from collections import namedtuple

import pytest
from reading import FACTS, collect, read

from cekfa.core.errors import InputError
from cekfa.formats import deliver_triples


def objects(*keys):
    return [dict(zip(keys, fact, strict=True)) for fact in FACTS]


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


HEADS, RELATIONS, TAILS = zip(*FACTS, strict=True)
DOCUMENTS = {
    "lists": FACTS,
    "lists for each sentence": [FACTS[:2], [], FACTS[2:]],
    "lists under a header": [["object", "predicate", "subject"], *(fact[::-1] for fact in FACTS)],
    "lists by document": {"one": FACTS[:1], "two": FACTS[1:]},
    "objects": objects("Subject", "Predicate", "Object"),
    "rebel": {"triplets": objects("head", "type", "tail")},
    "node-link": {"nodes": [{"id": "x"}], "links": objects("source", "label", "target")},
    "kg-gen": {"entities": HEADS, "edges": RELATIONS, "relations": FACTS, "entity_clusters": None},
    "hipporag": {
        "docs": [
            {"extracted_entities": HEADS, "extracted_triples": FACTS},
            {"extracted_entities": HEADS, "extracted_triples": []},
        ]
    },
    "corenlp": {
        "sentences": [{"openie": objects("subject", "relation", "object"), "tokens": [{"word": "x"}]}]
    },
    "openie server": [
        {"extraction": {"arg1": {"text": h}, "rel": {"text": r}, "arg2s": [{"text": x} for x in t.split()]}}
        for h, r, t in FACTS
    ],
    "columns": {"head": HEADS, "relation": RELATIONS, "tail": TAILS},
    "pandas": {
        key: dict(enumerate(column)) for key, column in zip("spo", (HEADS, RELATIONS, TAILS), strict=True)
    },
    "pandas split": {"columns": ["o", "p", "s"], "index": [0, 1, 2], "data": [fact[::-1] for fact in FACTS]},
}


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_facts_are_found_in_the_usual_documents(name, indent):
    reading = read(json.dumps(DOCUMENTS[name], indent=indent))
    assert (reading.format, reading.facts, reading.rejections) == ("json", FACTS, [])


@pytest.mark.parametrize(
    "content",
    [
        lines(FACTS),
        lines(objects("s", "p", "o")),
        lines(
            {"triple": fact, "triple_norm": ["x", "y", "z"], "true_link": {"subject": "NULL"}}
            for fact in FACTS
        ),
        "".join(json.dumps(item, indent=2) + "\n" for item in objects("head", "relation", "tail")),
        f"```json\n{json.dumps(FACTS)}\n```\n",
    ],
)
def test_facts_are_found_in_a_series_of_values(content):
    reading = read(content)
    assert (reading.facts, reading.rejections) == (FACTS, [])


def test_numbers_keep_their_spelling_and_facts_inherit_their_sentence():
    (row,) = read('{"triples": [[1998, "cost", 1.50, 0.5]], "sentence": "It did.", "source": "a.txt"}').rows
    assert row == (1, "1998", "cost", "1.50", 0.5, "It did.", None, "a.txt")


def test_a_bad_fact_is_rejected_with_its_line():
    items = ['["a", "b", "c"]', '["a", null, "c"]', '["a", "b"]', '["a", "b", "\\ud800"]', '["a", "b", true]']
    items += ['{"head": "a", "tail": "c"}', '["a", "b", NaN]', '["a", "b", "c", "d"]']
    document, series = read("[" + ",\n".join(items) + "]"), read("\n".join(items))
    assert document.facts == series.facts == [("a", "b", "c")]
    assert document.reasons == series.reasons
    assert document.reasons == {
        2: "the relation is empty",
        3: "has 2 values instead of a head, a relation and a tail",
        4: "holds half of a Unicode surrogate pair",
        5: "the tail is not text",
        6: "has no keys for a head, a relation and a tail among 'head', 'tail'",
        7: "the tail is empty",
        8: "has 4 values instead of a head, a relation and a tail",
    }


def test_a_broken_line_leaves_the_other_lines():
    reading = read('{"head": "a", "rel\n' + lines(FACTS))
    assert reading.facts == FACTS
    assert reading.reasons[1].startswith("is not valid JSON")


@pytest.mark.parametrize("content", ['[["a", "b", "c"],\n', '[["a", "b", "c"],]', "[('a', 'b', 'c')]"])
def test_a_broken_document_is_refused(content):
    with pytest.raises(InputError, match=r"line \d: not valid JSON"):
        read(content)


def test_unknown_keys_are_shown_and_can_be_named():
    content = json.dumps({"rows": objects("who", "did", "what")})
    with pytest.raises(InputError, match=r"'who', 'did', 'what'.*--columns"):
        read(content)
    assert read(content, columns="who,did,what").facts == FACTS
    assert read(lines(fact[::-1] for fact in FACTS), columns="tail,relation,head").facts == FACTS


@pytest.mark.parametrize("content", ["[]", '{"triples": []}'])
def test_an_extractor_may_find_nothing(content):
    reading = read(content)
    assert (reading.rows, reading.rejections) == ([], [])


def test_triples_from_python_pass_the_same_checks():
    record = namedtuple("record", "tail relation head")
    triples = [
        ("a", "b", 1998),
        ["a", "b", "c", 0.5, "A b c."],
        {"subject": "a", "predicate": "b", "object": "c"},
        record("c", "b", "a"),
        "abc",
        ("a", None, "c"),
        ("a", "b", float("nan")),
        ("a", "b", "c", float("inf")),
        {"a", "b", "c"},
        7,
    ]
    reading = collect(deliver_triples(iter(triples)).tables[0])
    assert reading.facts == [("a", "b", "1998"), *[("a", "b", "c")] * 3]
    assert reading.rows[1][4:6] == (0.5, "A b c.")
    assert list(reading.reasons) == [5, 6, 7, 8, 9, 10]
