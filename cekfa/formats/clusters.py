"""Readers for users' own clusters, and for the gold clusters that published results are scored against."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from cekfa.core.phrases import MAX_PHRASE_LENGTH, Kind
from cekfa.core.rows import Rejection
from cekfa.formats import care
from cekfa.formats.cells import SEPARATORS, Record, is_blank, sample_records, split
from cekfa.formats.checks import unstorable_fault
from cekfa.formats.json_text import line_of, read_values, recognise_json
from cekfa.formats.names import plain_name
from cekfa.formats.text import Source, Text, open_text

_Member = tuple[str, str]  # a cluster's label, and a phrase in it

_PHRASE_NAMES = ("phrase", "alias", "mention", "name", "member")
_LABEL_NAMES = ("clusterid", "cluster", "group", "groupid", "label", "canonical", "entity", "id")
_LIST_NAMES = ("phrases", "aliases", "members", "synonyms")
_DIRECTIONS = {"rp": "forward", "rrp": "inverse", "inverse_rp": "inverse"}
_ADVICE = "Give one cluster on each line, with tabs between its phrases, or a JSON list of lists."


def read_clusters(path: Source, *, encoding: str = "utf-8") -> list[list[str]]:
    """The groups as the file gives them, so two may share a phrase."""
    groups: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for label, phrase in _read(path, encoding)[1]:
        groups[label][phrase] = None
    return [list(group) for group in groups.values()]


def read_gold(
    path: Source, *, encoding: str = "utf-8", kind: Kind = "noun"
) -> tuple[Kind, dict[str, frozenset[str]]]:
    """The kind of phrase and each spelling's labels. `kind` is for files that do not show theirs."""
    gold = Path(path) / care.GOLD_CLUSTERS if Path(path).is_dir() else path
    shown, members = _read(gold, encoding)
    labels = defaultdict(set)
    for label, phrase in members:
        labels[phrase].add(label)
    return shown or kind, {phrase: frozenset(found) for phrase, found in labels.items()}


def _read(path: Source, encoding: str) -> tuple[Kind | None, list[_Member]]:
    with open_text(path, encoding) as text:
        kind: Kind | None = None
        if format := recognise_json(text):
            kind, members = _json_members(text, format)
        elif _holds_ids(text):
            nouns = care.read_spellings(Path(path).with_name(care.NOUNS), encoding)
            groups = care.read_groups(Path(path), nouns, encoding)
            kind, members = "noun", [(str(index), one) for index, group in enumerate(groups) for one in group]
        else:
            members = list(_table_members(text))
        if not members:
            raise text.error(f"this holds no clusters. {_ADVICE}")
        return kind, members


def _members(text: Text, line: int, label: str, phrases: Iterable[object]) -> Iterator[_Member]:
    for phrase in phrases:
        if not isinstance(phrase, str):
            raise text.error(f"a cluster holds something other than text. {_ADVICE}", line)
        if fault := unstorable_fault(label + phrase):
            raise text.error(f"{fault}. Mend this line.", line)
        if len(phrase) > MAX_PHRASE_LENGTH:
            raise text.error(f"a phrase is longer than the limit of {MAX_PHRASE_LENGTH:,} characters.", line)
        if phrase.strip():
            yield label, phrase.strip()


def _holds_ids(text: Text) -> bool:
    rows = [line.split() for line in text.sample if line.strip()]
    return bool(rows) and all("".join(ids).isdecimal() and ids[1:2] == [str(len(ids) - 2)] for ids in rows)


def _table_members(text: Text) -> Iterator[_Member]:
    separator = _separator(text.sample)
    sample = sample_records(text.sample, separator)
    header = next((record for record in sample[:10] if _named_columns(record.cells)), None)
    columns = _named_columns(header.cells) if header else _numbered_columns(sample)
    for number, line, cells in split(text.lines(), separator):
        if (header and number <= header.line) or is_blank(line, separator):
            continue
        if not cells:
            raise text.error("a quotation mark is never closed. Mend this line.", number)
        if not columns:
            yield from _members(text, number, str(number), cells)
            continue
        label, phrases = columns
        if len(cells) <= max(label, *phrases) or (header and "".join(cells[len(header.cells) :]).strip()):
            raise text.error("this row does not have the header's columns. Mend this line.", number)
        if cells[label].strip():
            yield from _members(text, number, cells[label].strip(), (cells[index] for index in phrases))


def _separator(lines: Sequence[str]) -> str:
    """Clusters differ in size, so the rows' widths say nothing. A comma in prose has a space after it."""
    if any("\t" in line.strip() for line in lines):
        return "\t"

    def merit(separator: str) -> tuple[int, int]:
        divided = sum(len(record.cells) > 1 for record in sample_records(lines, separator))
        return divided, -sum(line.count(separator + " ") for line in lines)

    return max(SEPARATORS, key=merit)


def _named_columns(header: Sequence[str]) -> tuple[int, list[int]] | None:
    """The label's column and the phrases' columns, in a table with a row for each phrase."""
    names = [plain_name(name) for name in header]
    label = next((names.index(name) for name in _LABEL_NAMES if name in names), None)
    phrase = next((names.index(name) for name in _PHRASE_NAMES if name in names), None)
    if label is None or phrase is None:
        return None
    return label, [label, phrase] if names[label] == "canonical" else [phrase]


def _numbered_columns(sample: Sequence[Record]) -> tuple[int, list[int]] | None:
    """The same with no header: two columns, of which one is a number that repeats."""
    if any(len(record.cells) != 2 for record in sample):
        return None
    for label in (0, 1):
        labels = [record.cells[label] for record in sample]
        if all(map(str.isdecimal, labels)) and len(set(labels)) < len(labels):
            return label, [1 - label]
    return None


def _json_members(text: Text, format: str) -> tuple[Kind | None, list[_Member]]:
    kind: Kind | None = None
    members: list[_Member] = []
    for index, (line, value) in enumerate(chain.from_iterable(_items(*v) for v in read_values(text, format))):
        if isinstance(value, Rejection):
            raise text.error(f"{value.reason}. Mend this line.", line)
        if isinstance(value, list):
            members += _members(text, line, str(index), value)
        elif not isinstance(value, dict):
            raise text.error(f"expected a list of phrases. {_ADVICE}", line)
        elif "true_link" in value:
            kind = "noun"
            members += _linked_members(text, line, value)
        elif all(isinstance(one, dict) and one.keys() <= _DIRECTIONS.keys() for one in value.values()):
            kind = "relation"
            for name, directions in value.items():
                for key, phrases in directions.items():
                    members += _members(text, line, f"{name}/{_DIRECTIONS[key]}", _listed(phrases))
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


def _linked_members(text: Text, line: int, record: dict[str, Any]) -> Iterator[_Member]:
    """CESI links a triple's head and tail to entities, and writes `NULL` where it has no link."""
    triple, links = record.get("triple"), record["true_link"]
    if not (isinstance(triple, list) and len(triple) == 3 and isinstance(links, dict)):
        raise text.error("expected CESI's triple and true_link. Mend this line.", line)
    for phrase, link in ((triple[0], links.get("subject")), (triple[2], links.get("object"))):
        if link and link != "NULL":
            yield from _members(text, line, str(link), [phrase])


def _object_members(text: Text, line: int, label: str, item: dict[str, Any]) -> Iterator[_Member]:
    """One cluster's record, one phrase's record, or `{canonical phrase: aliases}`."""
    named = {plain_name(key): value for key, value in item.items()}
    if listed := next((named[name] for name in _LIST_NAMES if name in named), None):
        yield from _members(text, line, label, [named.get("canonical") or "", *_listed(listed)])
    elif columns := _named_columns(list(item)):
        values = list(item.values())
        if values[columns[0]] is not None:
            yield from _members(text, line, str(values[columns[0]]), (values[one] for one in columns[1]))
    else:
        for key, value in item.items():
            if isinstance(value, str):  # an alias, and its canonical phrase or its cluster's number
                key, value = value, key
            canonical = [] if key.isdecimal() else [key]
            yield from _members(text, line_of(value, line), key, [*canonical, *_listed(value)])
