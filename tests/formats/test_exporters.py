import csv
import io
from datetime import date

import pytest

from cekfa.core.errors import UsageError
from cekfa.formats import exporters


def export(format, columns, rows):
    stream = io.StringIO(newline="")
    assert exporters.write(format, columns, iter(rows), stream) == len(rows)
    return stream.getvalue()


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("tsv", "\t")])
def test_no_cell_can_run_as_a_formula(format, separator):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "\t=1"]
    others = ["a\r=1", "a,=1\t=2", "-40", -0.5, None]
    content = export(format, ["phrase", "n"], [(value, 1) for value in formulas + others])
    cells = [row[0] for row in csv.reader(io.StringIO(content), delimiter=separator)]
    assert cells == ["phrase", *("'" + text for text in formulas), "a\n=1", "a,=1\t=2", "-40", "-0.5", ""]


def test_json_lines_keep_text_and_types():
    assert export("jsonl", ["head", "on", "score"], [("=é", date(2020, 1, 2), float("nan"))]) == (
        '{"head": "=é", "on": "2020-01-02", "score": null}\n'
    )


def test_n_triples_encode_each_phrase_as_an_iri():
    assert export("nt", ["id", "tail", "relation", "head"], [(1, "<é>", "is in", "a/b")]) == (
        "<urn:cekfa:noun:a%2Fb> <urn:cekfa:relation:is%20in> <urn:cekfa:noun:%3C%C3%A9%3E> .\n"
    )


@pytest.mark.parametrize("format", ["xlsx", "nt"])
def test_an_impossible_export_is_wrong_usage(format):
    with pytest.raises(UsageError):
        export(format, ["phrase"], [])
