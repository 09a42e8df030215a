import csv
import io

import pytest
from reading import FACTS, read, tabbed

from cekfa.core.errors import InputError, UsageError

TSV = tabbed(FACTS)


def saved(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


CSV = saved(FACTS)
NUMBERED = [(index, *fact) for index, fact in enumerate(FACTS)]
WAYS_OF_SAVING = {
    "tabs": TSV,
    "commas": CSV,
    "semicolons": saved(FACTS, delimiter=";"),
    "everything quoted": saved(FACTS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "spaces after commas": 'ada lovelace, wrote, the notes\nCuraçao, is in, "the Caribbean, south"\n'
    "alan turing, was born in, 1912",
    "windows": "\ufeff" + TSV.replace("\n", "\r\n"),
    "old mac": TSV.replace("\n", "\r"),
    "header": "Subject , PREDICATE,Object\n" + CSV,
    "letters for a header": "s\tp\to\n" + TSV,
    "german header": "Subjekt;Prädikat;Objekt\n" + saved(FACTS, delimiter=";"),
    "columns reordered": "target,source,relation\n" + saved([(t, h, r) for h, r, t in FACTS]),
    "unknown column": "id,head,relation,tail\n" + saved(NUMBERED),
    "pandas": ",0,1,2\n" + saved(NUMBERED),
    "pandas without index": "0,1,2\n" + CSV,
    "pandas without header": saved(NUMBERED),
    "pandas with names": ",head,relation,tail\n" + saved(NUMBERED),
    "r": '"s"\t"p"\t"o"\n' + tabbed([f'"{cell}"' for cell in row] for row in NUMBERED),
    "excel's column names": "Column1,Column2,Column3\n" + CSV,
    "excel's separator line": "sep=;\n" + saved(FACTS, delimiter=";"),
    "title above a header": "My facts,,\nExported,today\nhead,relation,tail\n" + CSV,
    "title set apart": "My facts\n\n" + TSV,
    "comment": "# my facts\n" + TSV,
    "empty rows": "\n" + TSV.replace("\n", "\n\t\t\n  \n"),
    "empty column at the end": TSV.replace("\n", "\t\n"),
    "code fence": f"```tsv\n{TSV}```\n",
    "markdown": "| head | relation | tail |\n|---|---|---|\n"
    + "".join(f"| {' | '.join(fact)} |\n" for fact in FACTS),
    "two files joined": "".join("\ufeffh\tr\tt\n" + tabbed(part) for part in (FACTS[:1], FACTS[1:])),
}


@pytest.mark.parametrize("way", WAYS_OF_SAVING)
def test_ordinary_ways_of_saving_give_the_clean_files_facts(way):
    reading = read(WAYS_OF_SAVING[way])
    assert (reading.facts, reading.rejections) == (FACTS, [])


@pytest.mark.parametrize(
    "facts",
    [
        [("na", "nan", "none"), ("null", "NULL", "1998")],
        [('"weird al', "sang", "parodies"), ("a ruler", "measures", '12"'), ("x", 'is "y', "z")],
        [("he", "said", '"stop'), ("a ruler", "measures", '12"')],
        [('"a', "b", 'c"')],
        [('"Hamlet"', "is", "a play"), ('"Heroes" album', "is by", "david bowie")],
        [("[citation needed]", "marks", "a claim"), ("{x}", "is", "a set")],
        [("head", "is part of", "body"), ("a", "b", "c")],
        [("subject", "is opposed to", "object"), ("a", "b", "c")],
        [(f"entity {index}", "rel", f"entity {index + 1}") for index in range(5)],
        [("0", "1", "2"), ("3", "1", "4")],
        [("#metoo", "is", "a hashtag"), ("C:\\new", "is", "a path")],
    ],
)
def test_text_that_looks_like_markup_stays_text(facts):
    reading = read(tabbed(facts))
    assert (reading.facts, reading.rejections) == (facts, [])


def test_a_row_of_punctuation_under_the_header_is_a_fact():
    assert read("head\trelation\ttail\n|\t-\t+\n").facts == [("|", "-", "+")]


def test_bad_rows_are_rejected_with_their_line_while_the_rest_load():
    reading = read(f'a,b,c\n,b,c\na,b,"\n"\na,b\na,b,c,d\n"a,b,c\nd,e,f\na,b,{"x" * 2001}\n' + "\0" * 80_000)
    assert [(row.line, row.head) for row in reading.rows] == [(1, "a"), (8, "d")]
    assert reading.reasons == {
        2: "the head is empty",
        3: "the tail is empty",
        5: "has 2 columns instead of 3",
        6: "has 4 columns instead of 3",
        7: "a quotation mark is never closed",
        9: "the tail is longer than the limit of 2,000 characters",
        10: "holds a NUL byte",
    }


@pytest.mark.parametrize(
    ("written", "number"),
    [
        ("0,92", 0.92),
        ("-238.3", -238.3),
        ("\N{MINUS SIGN}0.5", -0.5),
        ("7", 7),
        ("1e-3", 0.001),
        ("50%", 0.5),
        ("", None),
        ("NaN", None),
    ],
)
def test_a_confidence_is_the_number_that_it_is(written, number):
    assert read(f"head;relation;tail;confidence\na;b;c;{written}\n").rows[0].confidence == number


@pytest.mark.parametrize("written", ["inf", "1e999", "high"])
def test_a_confidence_that_is_no_number_rejects_its_row(written):
    assert read(f"s,p,o,score\na,b,c,{written}\n").reasons == {
        2: f"the confidence {written!r} is not a finite number"
    }


def test_optional_columns_are_known_by_name_or_by_content():
    row = "ada\twrote\tnotes\t0.5\tAda wrote notes.\tlife.txt\n"
    for content in (row, "head\trelation\ttail\tconfidence\tsentence\tsource\n" + row):
        assert read(content).rows[0][4:] == (0.5, "Ada wrote notes.", None, "life.txt")


def test_optional_columns_may_be_left_off_but_a_phrase_may_not():
    reading = read("a\tb\tc\nd\te\tf\t0.5\ng\th\ti\nj\tk\t0.25\n")
    assert [row.confidence for row in reading.rows] == [None, 0.5, None]
    assert reading.reasons == {4: "has 3 columns instead of 4"}


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ("source,target,description\na,b,c\n", "'source', 'target', 'description'"),
        ("company,relation,person\na,b,c\n", "'company', 'relation', 'person'"),
        ("head,subject,relation,tail\na,b,c,d\n", "'head', 'subject'"),
        ("Ada wrote notes .\t1.0\twrote\tAda\tnotes\n", "5 columns: 'Ada wrote notes .', '1.0'"),
        ("ada\twrote\tnotes\t1843\n", "4 columns"),
        ("a, b\tc, d\n", "2 columns: 'a, b', 'c, d'"),
        ("(ada, wrote, notes)\n(a, b, c)\n", "in brackets"),
        ("Some prose.\nOne, two, three.\nMore prose.\nThe end.\n", "cannot tell"),
        ("a,b,c\nhead,relation,tail\n", "line 2 looks like a header"),
    ],
)
def test_an_unclear_table_is_shown_and_never_guessed(content, shown):
    with pytest.raises(InputError, match=shown):
        read(content)


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        ("", "b,a,c", "relation,head,tail"),
        ("", "b,a,c", ["Predicate", " subject", "object"]),
        ("", "x,b,a,c,y", "_,relation,head,tail"),
        ("", "b,a,c", "2,1,3"),
        ("", "b,a,c", "tail=3,head=2,relation=1"),
        ("id,source,target,description", "1,a,c,b", "source,description,target"),
        ("id,source,target,description", "1,a,c,b", "head=Source,relation=description,tail=target"),
        ("id,source,target,description", "1,a,c,b", "_,head,tail,relation"),
        ("source,target,relation", "a,c,b", "source,relation,target"),
        ("relation,head,tail", "b,a,c", "relation,head,tail"),
        ("head,relation,tail", "c,b,a", "tail,relation,head"),
        ("Who,What,Whom", "a,b,c", "who,what,whom"),
        (",0,1,2", "0,b,a,c", "1,0,2"),
    ],
)
def test_columns_are_given_by_role_name_or_number(header, row, columns):
    reading = read(f"{header}\n{row}\n", columns=columns)
    assert (reading.facts, reading.rejections) == ([("a", "b", "c")], [])


def test_several_tail_columns_are_joined():
    assert read("a\tb\tc\td\na\tb\tc\t\n", columns="head,relation,tail,tail").facts == [
        ("a", "b", "c d"),
        ("a", "b", "c"),
    ]


@pytest.mark.parametrize("columns", ["", "head,tail", "head,head,relation,tail", "head=a,tail=b", "a,a,b"])
def test_columns_that_fit_no_table_are_wrong_usage(columns):
    with pytest.raises(UsageError, match="--columns"):
        read(TSV, columns=columns)


@pytest.mark.parametrize("columns", ["source,kind,target", "_,head,relation,tail", "1,2,4"])
def test_columns_that_do_not_fit_show_the_table(columns):
    with pytest.raises(InputError, match="does not fit its 3 columns: 'source', 'target', 'description'"):
        read("source,target,description\na,b,c\n", columns=columns)
