"""Finds the facts among a JSON file's lists and objects."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from cekfa.core.rows import Rejection, Row, Table
from cekfa.formats.columns import Columns, UnclearError
from cekfa.formats.json_text import line_of, read_values
from cekfa.formats.limits import SAMPLE_SIZE
from cekfa.formats.names import PHRASES, Positions, count_phrases, find_roles, names_a_fact, plain_name
from cekfa.formats.text import Text
from cekfa.formats.values import (
    UNKNOWN_KEYS,
    Fields,
    as_text,
    fields_row,
    key_roles,
    list_row,
    pick_fields,
    reject_keys,
    reject_value,
)

_Rows = Iterator[Row | Rejection]

_ONE_FACT = ("triple", "triplet", "fact")
_FACTS = re.compile(r".*tripl(e|et)s|relations|relationships|extractions?|facts|openie|edges|links|data")
_NOT_FACTS = re.compile(
    r".*(entities|nodes|tokens|clusters|chunkids|meta|metadata|schema|dependencies|spans|offsets)"
)


def read_json(text: Text, format: str, columns: Columns | None) -> Table:
    rows = _Finder(columns).in_values(read_values(text, format))
    first = list(islice(rows, SAMPLE_SIZE))
    unknown = [row for row in first if isinstance(row, Rejection) and row.reason.startswith(UNKNOWN_KEYS)]
    if first and len(unknown) == len(first):
        raise UnclearError(
            f"{text.name}, line {unknown[0].line}: this {unknown[0].reason}",
            "Name the three with --columns, as in source,description,target.",
        )
    return Table(text.name, format, chain(first, rows))


class _Finder:
    """`around` is what enclosing objects say of their facts, such as the sentence."""

    def __init__(self, columns: Columns | None) -> None:
        self._columns = columns

    def in_values(self, values: Iterable[tuple[int, Any]], around: Fields | None = None) -> _Rows:
        """Each value is a fact, or holds facts. The first may be a header for the lists after it."""
        around = around or {}
        header: list[str] | None = None
        for index, (line, value) in enumerate(values):
            if isinstance(value, Rejection):
                yield value
            elif isinstance(value, dict):
                yield from self._in_item(line, value, around)
            elif not isinstance(value, list):
                yield reject_value(line, "is one value instead of a head, a relation and a tail", value)
            elif _holds_facts(value):
                yield from self._in_list(line, value, around)
            elif index == 0 and self._is_header(value):
                header = value
            elif header and len(value) == len(header):
                yield from self._in_item(line, dict(zip(header, value, strict=True)), around)
            else:
                yield self._in_order(line, value, around)

    def _in_list(self, line: int, values: list[Any], around: Fields) -> _Rows:
        return self.in_values(((line_of(value, line), value) for value in values), around)

    def _in_item(self, line: int, item: dict[str, Any], around: Fields) -> _Rows:
        found = False
        for row in self._in_object(line, item, around):
            found = True
            yield row
        if not found and not _reports_nothing(item):
            yield reject_keys(line, item)

    def _in_object(self, line: int, item: dict[str, Any], around: Fields) -> _Rows:
        positions = key_roles(tuple(item), self._columns and str(self._columns))
        fields = pick_fields(positions, list(item.values()))
        if count_phrases(positions) == len(PHRASES):
            if table := _by_columns(item, fields):
                yield from self._in_list(line, table, around)
            else:
                yield fields_row(line, item, {**around, **fields})
            return
        extras = pick_fields(_extra_roles(tuple(item)), list(item.values()))
        around = {**around, **extras}
        children = {key: value for key, value in item.items() if isinstance(value, list | dict)}
        single = next((children[key] for key in _ONE_FACT if key in children), None)
        # kg-gen's `edges`, like other lists of bare phrases, holds no facts.
        children = {key: value for key, value in children.items() if not _is_flat(value)}
        named = [value for key, value in children.items() if _FACTS.fullmatch(plain_name(key))]
        if single is not None:
            yield from self._in_list(line, [single], around)
        elif isinstance(item.get("columns"), list) and isinstance(item.get("data"), list):  # from pandas
            header = [item["columns"]] if self._is_header(item["columns"]) else []
            yield from self._in_list(line, header + item["data"], around)
        elif count_phrases(positions) > 1 and not named:
            yield reject_keys(line, item)
        else:
            others = [value for key, value in children.items() if not _NOT_FACTS.fullmatch(plain_name(key))]
            for child in named or others:
                if isinstance(child, dict):
                    yield from self._in_object(line_of(child, line), child, around)
                else:
                    yield from self._in_list(line_of(child, line), child, around)

    def _is_header(self, values: list[Any]) -> bool:
        if not all(isinstance(value, str) for value in values):
            return False
        return names_a_fact(values) or bool(self._columns and self._columns.match_header(values))

    def _in_order(self, line: int, values: list[Any], around: Fields) -> Row | Rejection:
        positions = self._columns.match_width(len(values)) if self._columns else None
        if self._columns and not positions:
            return reject_value(line, f"does not fit --columns {self._columns}", values)
        return list_row(line, values, positions, around)


def _is_flat(values: list[Any] | dict[str, Any]) -> bool:
    return (
        isinstance(values, list) and bool(values) and not any(isinstance(one, list | dict) for one in values)
    )


def _holds_facts(values: list[Any]) -> bool:
    """A fact's own list has text for its head or its relation."""
    inner = [isinstance(value, list | dict) for value in values]
    return not values or (any(inner) and (inner[0] or len(values) != len(PHRASES) or inner[1]))


def _reports_nothing(item: dict[str, Any]) -> bool:
    """An extractor's way to say that it found no facts, such as `"triples": []`."""
    return any(
        (_FACTS.fullmatch(plain_name(key)) and not value)
        or (value == [] and len(item) == 1)
        or (isinstance(value, dict) and _reports_nothing(value))
        or (isinstance(value, list) and any(isinstance(one, dict) and _reports_nothing(one) for one in value))
        for key, value in item.items()
    )


@lru_cache(maxsize=256)
def _extra_roles(keys: tuple[str, ...]) -> Positions:
    """Beside a list of facts, `source` is their document and not a head."""
    positions = find_roles([*PHRASES, *(key if plain_name(key) not in PHRASES else "" for key in keys)])
    return {
        role: tuple(index - len(PHRASES) for index in indexes)
        for role, indexes in positions.items()
        if role not in PHRASES
    }


def _by_columns(item: dict[str, Any], fields: Fields) -> list[dict[str, Any]]:
    """The rows of `{"head": [...], "relation": [...], ...}`, or of pandas' `{"head": {"0": ...}, ...}`."""
    heads = fields["head"]
    if not isinstance(heads, list | dict) or (isinstance(heads, dict) and as_text(heads) is not None):
        return []
    whole = {
        key: value
        for key, value in item.items()
        if isinstance(value, list | dict) and len(value) == len(heads)
    }
    if not all(any(fields[role] is column for column in whole.values()) for role in PHRASES):
        return []
    columns = (column.values() if isinstance(column, dict) else column for column in whole.values())
    return [dict(zip(whole, values, strict=True)) for values in zip(*columns, strict=True)]
