"""Readers for users' own clusters, and for the gold clusters that published results are scored against."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from cekfa.core.phrases import Kind
from cekfa.formats import care
from cekfa.formats.cells import QUOTED, SEPARATORS, Record, is_blank, sample_records, split
from cekfa.formats.cluster_json import json_members
from cekfa.formats.cluster_members import ADVICE, Member, MemberColumns, checked_members, named_columns
from cekfa.formats.json_text import recognise_json
from cekfa.formats.text import Source, Text, open_text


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


def _read(path: Source, encoding: str) -> tuple[Kind | None, list[Member]]:
    with open_text(path, encoding) as text:
        kind: Kind | None = None
        if format := recognise_json(text):
            kind, members = json_members(text, format)
        elif _holds_ids(text):
            nouns = care.read_spellings(Path(path).with_name(care.NOUNS), encoding)
            groups = care.read_groups(Path(path), nouns, encoding)
            kind, members = "noun", [(str(index), one) for index, group in enumerate(groups) for one in group]
        else:
            members = list(_table_members(text))
        if not members:
            raise text.error(f"this holds no clusters. {ADVICE}")
        return kind, members


def _holds_ids(text: Text) -> bool:
    rows = [line.split() for line in text.sample if line.strip()]
    return bool(rows) and all("".join(ids).isdecimal() and ids[1:2] == [str(len(ids) - 2)] for ids in rows)


def _table_members(text: Text) -> Iterator[Member]:
    separator = _separator(text.sample)
    sample = sample_records(text.sample, separator)
    header = next((record for record in sample[:10] if named_columns(record.cells)), None)
    columns = named_columns(header.cells) if header else _numbered_columns(sample)
    width = len(header.cells) if header else 2
    for number, line, cells in split(text.lines(), separator):
        if (header and number <= header.line) or is_blank(line, separator):
            continue
        if not cells:
            raise text.error("a quotation mark is never closed. Mend this line.", number)
        if not columns:
            yield from checked_members(text, number, str(number), cells)
        elif len(cells) < width or "".join(cells[width:]).strip():
            raise text.error(f"expected {width} columns. Mend this line.", number)
        else:
            yield from columns.members(text, number, cells)


def _separator(lines: Sequence[str]) -> str:
    """Clusters differ in size, so the rows' widths say nothing. A comma in prose has a space after it."""
    if any("\t" in QUOTED.sub("x", line).strip() for line in lines):
        return "\t"

    def merit(separator: str) -> tuple[int, int]:
        divided = sum(len(record.cells) > 1 for record in sample_records(lines, separator))
        return divided, -sum(line.count(separator + " ") for line in lines)

    return max(SEPARATORS.replace("\t", ""), key=merit)


def _numbered_columns(sample: Sequence[Record]) -> MemberColumns | None:
    """A row for each phrase, with no header: two columns, of which one is a number that repeats."""
    if any(len(record.cells) != 2 for record in sample):
        return None
    for label in (0, 1):
        labels = [record.cells[label] for record in sample]
        if all(map(str.isdecimal, labels)) and len(set(labels)) < len(labels):
            return MemberColumns(label, 1 - label)
    return None
