"""Notices a table with no header whose relations are not in the middle."""

import re
from collections.abc import Sequence

from cekfa.core.phrases import words
from cekfa.core.rows import Row

_OPENS_RELATION = frozenset(
    {"is", "are", "was", "were", "be", "has", "have", "had", "can", "will", "would", "does", "did", "at"}
)
_CLOSES_RELATION = frozenset({"of", "in", "on", "at", "to", "for", "by", "with", "from", "as", "into"})
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_FEWEST_ROWS = 3


def likelier_columns(rows: Sequence[Row]) -> str | None:
    """The value for `--columns`, if the heads or the tails look far more like the relations."""
    if len(rows) < _FEWEST_ROWS:
        return None
    relations = [row.relation for row in rows]
    others = {
        "relation,head,tail": [row.head for row in rows],
        "head,tail,relation": [row.tail for row in rows],
    }
    worded = _worded_share(relations)
    likeliest = max(others, key=lambda order: _worded_share(others[order]))
    if _worded_share(others[likeliest]) >= max(0.5, 2 * worded):
        return likeliest
    # Relations that are codes or nouns still repeat far more than the phrases they join.
    fewest = min(others, key=lambda order: len(set(others[order])))
    if worded < 0.1 and 2 < len(set(others[fewest])) <= len(set(relations)) / 10:
        return fewest
    return None


def _worded_share(phrases: Sequence[str]) -> float:
    return sum(map(is_worded_as_relation, phrases)) / len(phrases)


def is_worded_as_relation(phrase: str) -> bool:
    parts = words(_CAMEL_HUMP.sub(" ", phrase))
    if not parts:
        return False
    is_past_tense = len(parts) == 1 and parts[0].endswith("ed")
    return is_past_tense or parts[0] in _OPENS_RELATION or parts[-1] in _CLOSES_RELATION
