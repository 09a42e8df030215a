"""What every reader's fields pass through to become a row or a rejection."""

import math
import re
import unicodedata

from cekfa.core.phrases import MAX_PHRASE_LENGTH
from cekfa.core.rows import Rejection, Row

_MAX_REJECTED_TEXT = 10_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_NO_NUMBER = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "<na>", "none", "null", "\\n"})


def storable(text: str) -> str:
    """With the characters that PostgreSQL refuses written as escapes."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def reject(line: int, reason: str, text: str) -> Rejection:
    return Rejection(line, storable(reason), storable(text[:_MAX_REJECTED_TEXT])[:_MAX_REJECTED_TEXT])


def parse_number(text: str) -> float | None:
    """A finite number, perhaps with a decimal comma or a per cent sign."""
    text = text.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        return None
    if not math.isfinite(number) or "_" in text:
        return None
    return number / 100 if text.endswith("%") else number


def is_missing_number(text: str) -> bool:
    return text.strip().lower() in _NO_NUMBER


def make_row(
    line: int,
    text: str,
    head: str,
    relation: str,
    tail: str,
    confidence: str = "",
    sentence: str = "",
    context: str = "",
    document: str = "",
) -> Row | Rejection:
    """`text` is what the file had, for a rejection to show. An empty field is one that the file lacks."""
    head, relation, tail = head.strip(), relation.strip(), tail.strip()
    whole = f"{head}{relation}{tail}{sentence}{context}{document}"
    if not (head and relation and tail and len(whole) <= MAX_PHRASE_LENGTH and whole.isprintable()):
        fault = _fault(whole, {"head": head, "relation": relation, "tail": tail})
        if fault:
            return reject(line, fault, text)
    number = parse_number(confidence) if confidence else None
    if confidence and number is None and not is_missing_number(confidence):
        return reject(line, f"the confidence {confidence.strip()[:40]!r} is not a finite number", text)
    return Row(
        line,
        head,
        relation,
        tail,
        number,
        sentence.strip() or None,
        context.strip() or None,
        document.strip() or None,
    )


def unstorable_fault(text: str) -> str | None:
    found = _UNSTORABLE.search(text)
    if not found:
        return None
    return "holds a NUL byte" if found[0] == "\0" else "holds half of a Unicode surrogate pair"


def _fault(whole: str, phrases: dict[str, str]) -> str | None:
    if fault := unstorable_fault(whole):
        return fault
    for role, phrase in phrases.items():
        if not phrase:
            return f"the {role} is empty"
        if len(phrase) > MAX_PHRASE_LENGTH:
            return f"the {role} is longer than the limit of {MAX_PHRASE_LENGTH:,} characters"
    return None
