import contextlib
import csv
import io
import json
import math

from hypothesis import given, settings
from hypothesis import strategies as st
from reading import FACTS, read, tabbed

from cekfa.core.errors import InputError
from cekfa.core.phrases import MAX_PHRASE_LENGTH
from cekfa.formats import FORMATS, exporters

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

HEADER = ("head", "relation", "tail")


def facts_of(alphabet):
    phrases = st.text(alphabet, min_size=1, max_size=8).map(str.strip).filter(bool)
    return st.lists(st.tuples(phrases, phrases, phrases), min_size=1, max_size=6)


AWKWARD = "ab1 é,;|\"'\\[{(#\t\n"
PIECES = [
    *'ab1,;|"[]{}():\t\n\r\0 ',
    *("\t", "\t", "\n", "0.5", "0.5: (", "; ", '1\t"', '"\t"', "Context(", "[attrib=", "<arg1>", "<rel>"),
    *("head", "relation", "tail", "Relation(", ",List(", "\\ud800", "null", "NaN", "²", "\ufeff"),
]
KEYS = st.sampled_from(
    [*HEADER, "confidence", "sentence", "triple", "triples", "columns", "data", "text", "x"]
)
JSON = st.recursive(
    st.sampled_from([None, True, 1, math.inf, "a", " ", "\0", "\ud800", *HEADER]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=20,
)


def assert_storable_or_refused(content, **options):
    with contextlib.suppress(InputError):
        reading = read(content, **options)
        for row in reading.rows:
            assert all(0 < len(phrase.strip()) <= MAX_PHRASE_LENGTH for phrase in row[1:4])
            assert row.confidence is None or math.isfinite(row.confidence)
        for row in reading.rows + reading.rejections:
            assert row.line > 0
            assert all(b"\0" not in field.encode() for field in row if isinstance(field, str))


@seeded
@given(facts_of(AWKWARD), st.sampled_from(",;"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_what_a_csv_writer_saves_reads_back(facts, separator, quoting):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows([HEADER, *facts])
    assert read(stream.getvalue()).facts == facts


@seeded
@given(facts_of(AWKWARD.replace("\t", "")), st.sampled_from(["tsv", "csv"]))
def test_exported_tables_read_back(facts, format):
    stream = io.StringIO()
    exporters.write(format, HEADER, facts, stream)
    assert read(stream.getvalue()).facts == facts


@seeded
@given(facts_of(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_exported_json_lines_read_back(facts):
    stream = io.StringIO()
    exporters.write("jsonl", ("fact_id", *HEADER), [(1, *fact) for fact in facts], stream)
    assert read(stream.getvalue()).facts == facts


@seeded
@given(facts_of('ab ,;|"').map(lambda facts: [f for f in facts if all(p.count('"') < 2 for p in f)]))
def test_a_lone_quotation_mark_in_a_tsv_swallows_nothing(facts):
    assert read(tabbed(FACTS + facts)).facts == FACTS + facts


@seeded
@given(st.lists(st.lists(st.sampled_from(["a", "b c", "", " ", "\0"]), max_size=5), max_size=8))
def test_every_row_that_holds_something_is_loaded_or_rejected(rows):
    reading = read(tabbed([HEADER, *rows]))
    expected = [line for line, row in enumerate(rows, 2) if "".join(row).strip()]
    assert sorted(row.line for row in reading.rows + reading.rejections) == expected


@seeded
@given(
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.binary(max_size=30),
    st.none() | st.sampled_from(FORMATS),
    st.none() | st.sampled_from(["relation,head,tail", "a,b,1", "2,1,3"]),
)
def test_any_file_gives_storable_rows_or_a_message(content, format, columns):
    assert_storable_or_refused(content, format=format, columns=columns)


@seeded
@given(JSON, st.none() | st.sampled_from(["relation,head,tail", "x,text,data"]))
def test_any_json_gives_storable_rows_or_a_message(value, columns):
    assert_storable_or_refused(json.dumps(value), columns=columns)
