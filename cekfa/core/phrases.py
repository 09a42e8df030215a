"""When two spellings are one phrase."""

import re
import unicodedata
from typing import Literal

Kind = Literal["noun", "relation"]

MAX_PHRASE_LENGTH = 2000

PRONOUNS = frozenset(
    {"i", "me", "we", "us", "you", "he", "him", "she", "her", "it", "they", "them"}
    | {"my", "our", "your", "his", "its", "their"}
    | {"this", "that", "these", "those", "who", "whom", "which"}
)
_NAMES_LIKE_PRONOUNS = frozenset({"US", "IT", "WHO"})
_WORD = re.compile(r"[^\W_]+")


def tidy(text: str) -> str:
    """The spelling that is shown: composed characters and single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def phrase_key(text: str) -> str:
    """A phrase's identity, which ignores letter case, Unicode form and spacing."""
    shown = tidy(text)
    return shown if shown in _NAMES_LIKE_PRONOUNS else shown.casefold()


def is_pronoun(text: str) -> bool:
    return phrase_key(text) in PRONOUNS


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
