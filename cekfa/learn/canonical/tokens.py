"""Phrases as words, and the differences in words that no similarity may outweigh."""

import re
import unicodedata
from collections.abc import Iterable

from cekfa.learn.canonical.english import AMOUNTS, NEGATIONS, NUMBERS

MAX_WORDS = 12  # the vector of a longer phrase hardly shows a change of one word

# A lone I, V or X is more often a word or an initial, so it stays a letter.
_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc")
_ROMAN = {
    _TENS[value // 10] + _UNITS[value % 10]: str(value) for value in range(2, 100) if value not in (5, 10, 50)
}

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LATIN_ACCENTS = re.compile(r"(?<=[a-zA-Z])[\u0300-\u036f]+")
_DOTTED = re.compile(r"\b[a-z](?:\.[a-z]\b)+")
_NOT = re.compile(
    r"(?:\b(?:wo|ca|sha) ?)?n't\b|\b(?:do|does|did|is|are|was|were|has|have|had|could|would|should)n ?t\b"
)
_TOKEN = re.compile(
    r"(?:(?<![^\s(])[-.\u2013])?\d+(?:[.,:/]\d+)*[^\W_]*\+*"  # -5, .5, 1,000, 3rd, 50+
    r"|'s\b|(?<!\S)\.[a-z]+"  # .net
    r"|[^\W_]+(?:[+#*]+|(?<=[a-z])-(?!\S))?"  # c++, c#, a-
    r"|[^\w\s.,;:!?'\"`()\[\]{}/\\\u2010-\u2015\u2018\u201c\u201d-]"  # $, %, <, emoji, other scripts' signs
)
_THOUSANDS = re.compile(r",(?=\d{3}\b)")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd)$")


def tokenize(text: str, *, split_camel: bool = False) -> list[str]:
    """Lower-case words without accents or punctuation. Signs that carry meaning stay, as in C++ or -5."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", text)))
        text = text.replace("\u2019", "'")
    if split_camel:
        text = _CAMEL.sub(" ", text)
    text = _NOT.sub(" not", text.casefold().replace("_", " ").replace("&", " and "))
    if "." in text:
        text = _DOTTED.sub(lambda match: match[0].replace(".", ""), text)
    return [_as_number(token, is_first=place == 0) for place, token in enumerate(_TOKEN.findall(text))]


def _as_number(token: str, *, is_first: bool) -> str:
    """One spelling for each number. A phrase starts with the name Xi more often than with eleven."""
    if token[0].isdigit():
        return _ORDINAL.sub("th", _THOUSANDS.sub("", token))
    return NUMBERS.get(token) or (token if is_first else _ROMAN.get(token, token))


def is_mark(token: str) -> bool:
    """Whether this is a number, a sign, a negation, or in a script that the text model cannot read."""
    return (
        token in NEGATIONS or token in AMOUNTS or not ((token.isalpha() and token.isascii()) or token == "'s")
    )


def hard_marks(tokens: Iterable[str]) -> tuple[str, ...]:
    """Only phrases with equal marks may be merged."""
    return tuple(token for token in tokens if is_mark(token))


def singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies") and len(word) > 4 and word not in ("series", "movies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    return word if word in ("series", "news") else word[:-1]
