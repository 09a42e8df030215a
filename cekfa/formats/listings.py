"""Readers for extractors that print a sentence, then its facts: OLLIE, OpenIE 4 to 6 and ClausIE."""

import re
from collections.abc import Callable, Iterator, Sequence

from cekfa.core.rows import Rejection, Row, Table
from cekfa.formats.checks import make_row, reject, unstorable_fault
from cekfa.formats.layouts import openie_text
from cekfa.formats.text import Text

_NUMBER = r"-?\d+[.,]\d+(?:[eE]-?\d+)?"
_BRACKETED = re.compile(rf"({_NUMBER}:?|\d+:|NaN:?)\s+(?=(?:Context)?\()")
_CONTEXT = re.compile(r"Context\(.*?\):\s*(?=\()")
_NOTES = re.compile(r"(?<=\))\s*\[(?:attrib|enabler)=")
_NEXT_NOTE = re.compile(r"(?:\]\s*\[|;\s*)(?:attrib|enabler)=")
_PLACE_OR_TIME = re.compile(r"^[LT]:")
_CLAUSIE = re.compile(r'\d+\t"')
_CLAUSIE_WHOLE = re.compile(rf'\d+\t"[^\t]*"\t"[^\t]*"(?:\t"[^\t]*")*(?:\t({_NUMBER}))?')
_NOTHING_FOUND = "No extractions found."


def recognise_listing(sample: Sequence[str]) -> str | None:
    lines = [line.strip() for line in sample if line.strip()]
    facts = [line for line in lines if _BRACKETED.match(line) and ";" in line and "\t" not in line]
    if (facts or _NOTHING_FOUND in lines) and 2 * sum("\t" in line for line in lines) < len(lines):
        if 10 * (len(facts) + lines.count(_NOTHING_FOUND)) < len(lines):
            return None
        return "ollie" if _NOTHING_FOUND in lines or any(map(_NOTES.search, facts)) else "openie"
    # A quoted table with row numbers has the same rows, but a header in place of the sentences.
    numbered = [line for line in lines if _CLAUSIE_WHOLE.fullmatch(line)]
    others = [line for line in lines if not _CLAUSIE.match(line)]
    if numbered and 2 * sum("\t" in line and not line.startswith("#") for line in others) < max(
        len(others), 1
    ):
        return "clausie" if lines[0] not in others or "\t" not in lines[0] else None
    return None


def read_listing(text: Text, format: str) -> Table:
    if format == "clausie":
        return Table(text.name, format, _rows(text, _CLAUSIE, _clausie_row))
    return Table(text.name, format, _rows(text, _BRACKETED, _bracketed_row))


def _rows(
    text: Text, fact: re.Pattern[str], parse: Callable[[int, str, str], Row | Rejection]
) -> Iterator[Row | Rejection]:
    sentence = ""
    for number, line in text.lines():
        line = line.strip()
        if fact.match(line):
            yield parse(number, line, sentence)
        elif fault := unstorable_fault(line):
            sentence = ""
            yield reject(number, fault, line)
        elif line and line != _NOTHING_FOUND:
            sentence = line


def _bracketed_row(number: int, line: str, sentence: str) -> Row | Rejection:
    """`0.92: Context(...):(head; relation; tail; T:more tail)[attrib=...]`"""
    confidence, rest = line.split(None, 1)
    contexts = []
    if context := _CONTEXT.match(rest):
        wrapped = context[0].rstrip().removesuffix(":")
        contexts.append(openie_text(wrapped) if ",List(" in wrapped else wrapped[len("Context(") : -1])
        rest = rest[context.end() :]
    rest, *notes = _NOTES.split(rest, maxsplit=1)
    for note in notes:
        contexts += _NEXT_NOTE.split(note.removesuffix("]"))
    parts = re.split(r";(?: |$)" if "; " in rest else ";", rest[1:-1])
    if not (rest.startswith("(") and rest.endswith(")")) or len(parts) < 2:
        return reject(number, "is not written as (head; relation; tail)", line)
    head, relation, *tails = parts
    tail = " ".join(_PLACE_OR_TIME.sub("", part.strip()) for part in tails)
    return make_row(number, line, head, relation, tail, confidence.rstrip(":"), sentence, "; ".join(contexts))


def _clausie_row(number: int, line: str, sentence: str) -> Row | Rejection:
    whole = _CLAUSIE_WHOLE.fullmatch(line)
    if not whole:
        return reject(number, "is not a number, quoted phrases and a score", line)
    head, relation, *tails = (cell[1:-1] for cell in line.split("\t") if cell.startswith('"'))
    return make_row(number, line, head, relation, " ".join(tails), whole[1] or "", sentence)
