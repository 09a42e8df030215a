"""Clusters in JSON: users' own, CESI's entity links, and gold relations with their two directions."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from cekfa.core.phrases import Kind
from cekfa.core.rows import Rejection
from cekfa.formats.cluster_members import ADVICE, Member, checked_members, named_columns
from cekfa.formats.json_text import line_of, read_values
from cekfa.formats.names import plain_name
from cekfa.formats.text import Text

_LIST_NAMES = ("phrases", "aliases", "members", "synonyms")
_DIRECTIONS = {"rp": "forward", "rrp": "inverse", "inverse_rp": "inverse"}


def json_members(text: Text, format: str) -> tuple[Kind | None, list[Member]]:
    kind: Kind | None = None
    members: list[Member] = []
    for index, (line, value) in enumerate(chain.from_iterable(_items(*v) for v in read_values(text, format))):
        if isinstance(value, Rejection):
            raise text.error(f"{value.reason}. Mend this line.", line)
        if isinstance(value, list):
            members += checked_members(text, line, str(index), value)
        elif not isinstance(value, dict):
            raise text.error(f"expected a list of phrases. {ADVICE}", line)
        elif "true_link" in value:
            kind = "noun"
            members += _linked_members(text, line, value)
        elif all(isinstance(one, dict) and one.keys() <= _DIRECTIONS.keys() for one in value.values()):
            kind = "relation"
            for name, directions in value.items():
                for key, phrases in directions.items():
                    members += checked_members(text, line, f"{name}/{_DIRECTIONS[key]}", _listed(phrases))
        else:
            members += _object_members(text, line, str(index), value)
    return kind, members


def _items(line: int, value: Any) -> Iterator[tuple[int, Any]]:
    """The clusters in a list of them, or else the value itself."""
    if isinstance(value, dict) and list(value) == ["clusters"]:
        value = value["clusters"]
    if isinstance(value, list) and any(isinstance(item, list | dict) for item in value):
        yield from ((line_of(item, line), item) for item in value)
    else:
        yield line, value


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _linked_members(text: Text, line: int, record: dict[str, Any]) -> Iterator[Member]:
    """CESI links a triple's head and tail to entities, and writes `NULL` where it has no link."""
    triple, links = record.get("triple"), record["true_link"]
    if not (isinstance(triple, list) and len(triple) == 3 and isinstance(links, dict)):
        raise text.error("expected CESI's triple and true_link. Mend this line.", line)
    for phrase, link in ((triple[0], links.get("subject")), (triple[2], links.get("object"))):
        if link and link != "NULL":
            yield from checked_members(text, line, str(link), [phrase])


def _object_members(text: Text, line: int, label: str, item: dict[str, Any]) -> Iterator[Member]:
    """One cluster's record, one phrase's record, or `{canonical phrase: aliases}`."""
    named = {plain_name(key): value for key, value in item.items()}
    if listed := next((named[name] for name in _LIST_NAMES if name in named), None):
        yield from checked_members(text, line, label, [named.get("canonical") or "", *_listed(listed)])
    elif columns := named_columns(list(item)):
        yield from columns.members(text, line, list(item.values()))
    else:
        for key, value in item.items():
            if isinstance(value, str):  # an alias, and its canonical phrase or its cluster's number
                key, value = value, key
            canonical = [] if key.isdecimal() else [key]
            yield from checked_members(text, line_of(value, line), key, [*canonical, *_listed(value)])
