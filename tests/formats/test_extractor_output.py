import pytest
from reading import read, read_path, tabbed

from cekfa.core.errors import InputError, UsageError

SENTENCE = "Ada did not write 2 notes ."
FACT = ("Ada", "did not write", "2 notes")
NORMALISED = ["ada", "write", "# note"]
REVERB = ["life.txt", 1, *FACT, 0, 1, 1, 4, 4, 6, 0.5, SENTENCE, "NNP VBD", "B-NP B-VP", *NORMALISED]
OPENIE = [
    0.5,
    "Context(he said,List([0, 7)))",
    "SimpleArgument(Ada,List([0, 3), {9}))",
    "Relation(did not write,List(null))",
    "SimpleArgument(2,List([0, 1))); TemporalArgument(notes,List([2, 7)))",
    SENTENCE,
]
OLLIE_HEADER = ["confidence", "arg1", "rel", "arg2", "enabler", "attribution", "text", "pattern", "deps"]
OLLIE = [0.5, *FACT, "None", "Some(he said)", SENTENCE, "{arg1} <nsubj<", "nsubj"]
TAGGED = "<arg1> Ada </arg1> <rel> did not write </rel> <arg2> 2 notes </arg2>"

# The format, the file, and the row's sentence, context and document.
OUTPUTS = [
    ("reverb", tabbed([REVERB]), (SENTENCE, None, "life.txt")),
    ("reverb", tabbed([REVERB[:15]]), (SENTENCE, None, "life.txt")),
    ("reverb", tabbed([REVERB[:14] + NORMALISED]), (SENTENCE, None, "life.txt")),
    (
        "reverb",
        tabbed([[7, *FACT, *NORMALISED, 3, 0.5, "http://a.example"]]),
        (None, None, "http://a.example"),
    ),
    ("stanford", tabbed([["0,5", *FACT]]), (None, None, None)),
    ("ollie", tabbed([OLLIE_HEADER, OLLIE]), (SENTENCE, "he said", None)),
    ("ollie", tabbed([OLLIE_HEADER[::-1], OLLIE[::-1]]), (SENTENCE, "he said", None)),
    ("ollie", tabbed([OLLIE]), (SENTENCE, "he said", None)),
    (
        "ollie",
        f"Hello .\nNo extractions found.\n\n{SENTENCE}\n"
        "0.5: (Ada; did not write; 2 notes)[enabler=if so;attrib=he said]\n",
        (SENTENCE, "if so; he said", None),
    ),
    ("openie", tabbed([OPENIE]), (SENTENCE, "he said", None)),
    ("openie", f"{SENTENCE}\n0.5: (Ada; did not write; 2 notes)\n", (SENTENCE, None, None)),
    (
        "openie",
        f"{SENTENCE}\n0.50 Context(he said,List([0, 7))):(Ada; did not write; 2; T:notes)\n",
        (SENTENCE, "he said", None),
    ),
    ("clausie", f'{SENTENCE}\n1\t"Ada"\t"did not write"\t"2 notes"\t0.5\n', (SENTENCE, None, None)),
    ("allennlp", tabbed([[SENTENCE, TAGGED, 0.5]]), (SENTENCE, None, None)),
]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(("format", "content", "source"), OUTPUTS)
def test_each_extractors_output_gives_the_raw_fact_and_its_source(format, content, source, named):
    reading = read(content, format=format if named else None)
    assert (reading.format, reading.rejections) == (format, [])
    assert [row[1:] for row in reading.rows] == [(*FACT, 0.5, *source)]


@pytest.mark.parametrize(
    ("content", "reasons"),
    [
        ('It is .\n1\t"It"\t"is"\t-2.5\n1\t"It"\t"i', {2: "the tail is empty", 3: "is not a number"}),
        ("It is .\n0.5: (It; is; )\n0.5: (It; is; cut sh", {2: "the tail is empty", 3: "is not written as"}),
    ],
)
def test_an_incomplete_extraction_is_rejected(content, reasons):
    reading = read(content)
    assert reading.rows == []
    assert {line: reason[: len(reasons[line])] for line, reason in reading.reasons.items()} == reasons


def test_brackets_inside_phrases_are_kept():
    assert read("x\n0.5: ((a) b; is; c (d) [e])\n").facts == [("(a) b", "is", "c (d) [e]")]


@pytest.mark.parametrize("format", ["reverb", "stanford", "ollie", "openie", "clausie", "json"])
def test_a_format_that_does_not_fit_is_refused(format):
    with pytest.raises(InputError, match=r"--format|not valid JSON"):
        read("a\tb\tc\n", format=format)


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(UsageError, match="tsv, csv, reverb"):
        read("a\tb\tc\n", format="xlsx")


@pytest.mark.parametrize(
    ("name", "columns", "rows", "distinct"),
    [
        ("plain_llm_picogpt.tsv", None, 111, 111),
        ("reverb_18col.tsv", None, 485, 485),
        ("ollie_tabbed.tsv", None, 129, 125),
        ("openie5_column.tsv", None, 762, 721),
        ("clausie.txt", None, 2165, 2092),
        ("kggen_worldcup.json", None, 348, 348),
        ("hipporag_openie_results.json", None, 31, 31),
        ("cesi_base_valid.jsonl", None, 598, 304),
        ("stanford_benchmark_tabbed.tsv", "sentence,confidence,relation,head,tail", 1319, 1312),
        ("graphrag_relationships.csv", "source,description,target", 781, 781),
    ],
)
def test_real_output_loads_in_full(data, name, columns, rows, distinct):
    reading = read_path(data / "extractor-files" / name, columns=columns)
    assert (len(reading.rows) + len(reading.rejections), len(set(reading.facts))) == (rows, distinct)
