"""Finds the facts in lists and objects, whether they come from JSON or from Python."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from cekfa.core.rows import Rejection, Row, Table
from cekfa.formats.checks import is_missing_number, make_row, parse_number, reject
from cekfa.formats.columns import Columns
from cekfa.formats.headers import show_columns
from cekfa.formats.json_text import line_of, read_values
from cekfa.formats.limits import SAMPLE_SIZE
from cekfa.formats.names import PHRASES, ROLES, Positions, count_phrases, find_roles, names_a_fact, plain_name
from cekfa.formats.text import Text

_Rows = Iterator[Row | Rejection]
_Fields = Mapping[str, Any]  # by role

_ONE_FACT = ("triple", "triplet", "fact")
_FACTS = re.compile(r".*tripl(e|et)s|relations|relationships|extractions?|facts|openie|edges|links")
_NOT_FACTS = re.compile(r".*(entities|nodes|tokens|clusters|chunkids|meta|metadata|schema|dependencies)")
_TEXT_KEYS = ("text", "name", "label", "id")
_UNKNOWN_KEYS = "has no keys for a head, a relation and a tail among "


def read_json(text: Text, format: str, columns: Columns | None) -> Table:
    rows = _Finder(columns).in_values(read_values(text, format))
    first = list(islice(rows, SAMPLE_SIZE))
    if first and all(isinstance(row, Rejection) and row.reason.startswith(_UNKNOWN_KEYS) for row in first):
        assert isinstance(first[0], Rejection)
        raise text.error(
            f"this {first[0].reason}. Name them with --columns, as in source,description,target.",
            first[0].line,
        )
    return Table(text.name, format, chain(first, rows))


def read_fact(line: int, value: object) -> Row | Rejection:
    """One fact from Python: a sequence of phrases, or a mapping or record that names them."""
    if isinstance(value, str | bytes):
        return _rejection(line, "is one text instead of a head, a relation and a tail", value)
    if isinstance(value, Mapping):
        fields = _fields(_key_roles(tuple(map(str, value)), None), list(value.values()))
    elif all(hasattr(value, role) for role in PHRASES):
        fields = {role: getattr(value, role, None) for role in ROLES}
    elif isinstance(value, Iterable):
        return _list_row(line, list(value), None, {})
    else:
        return _rejection(line, "is not a head, a relation and a tail", value)
    return _row(line, value, fields)


class _Finder:
    """`around` is what enclosing objects say of their facts, such as the sentence."""

    def __init__(self, columns: Columns | None) -> None:
        self._columns = columns

    def in_values(self, values: Iterable[tuple[int, Any]], around: _Fields | None = None) -> _Rows:
        """Each value is a fact, or holds facts. The first may be a header for the lists after it."""
        around = around or {}
        header: list[str] | None = None
        for index, (line, value) in enumerate(values):
            if isinstance(value, Rejection):
                yield value
            elif isinstance(value, dict):
                yield from self._in_item(line, value, around)
            elif not isinstance(value, list):
                yield _rejection(line, "is one value instead of a head, a relation and a tail", value)
            elif _holds_facts(value):
                yield from self._in_list(line, value, around)
            elif index == 0 and self._is_header(value):
                header = value
            elif header and len(value) == len(header):
                yield from self._in_item(line, dict(zip(header, value, strict=True)), around)
            else:
                yield self._list_row(line, value, around)

    def _in_list(self, line: int, values: list[Any], around: _Fields) -> _Rows:
        return self.in_values(((line_of(value, line), value) for value in values), around)

    def _in_item(self, line: int, item: dict[str, Any], around: _Fields) -> _Rows:
        found = False
        for row in self._in_object(line, item, around):
            found = True
            yield row
        if not found and not _reports_nothing(item):
            yield _rejection(line, _UNKNOWN_KEYS + (show_columns(list(item)) or "its keys"), item)

    def _in_object(self, line: int, item: dict[str, Any], around: _Fields) -> _Rows:
        positions = _key_roles(tuple(item), self._columns and str(self._columns))
        fields = _fields(positions, list(item.values()))
        if count_phrases(positions) == len(PHRASES):
            if table := _by_columns(item, fields):
                yield from self._in_list(line, table, around)
            else:
                yield _row(line, item, {**around, **fields})
            return
        extras = _fields(_extra_roles(tuple(item)), list(item.values()))
        around = {**around, **extras}
        children = {key: value for key, value in item.items() if isinstance(value, list | dict)}
        single = next((children[key] for key in _ONE_FACT if key in children), None)
        named = [value for key, value in children.items() if _FACTS.fullmatch(plain_name(key))]
        if single is not None:
            yield from self._in_list(line, [single], around)
        elif isinstance(item.get("columns"), list) and isinstance(item.get("data"), list):  # from pandas
            header = [item["columns"]] if self._is_header(item["columns"]) else []
            yield from self._in_list(line, header + item["data"], around)
        elif count_phrases(positions) > 1 and not named:
            yield _rejection(line, _UNKNOWN_KEYS + show_columns(list(item)), item)
        else:
            others = [value for key, value in children.items() if not _NOT_FACTS.fullmatch(plain_name(key))]
            for child in named or others:
                if isinstance(child, dict):
                    yield from self._in_object(line_of(child, line), child, around)
                elif any(isinstance(value, list | dict) for value in child):
                    yield from self._in_list(line_of(child, line), child, around)

    def _is_header(self, values: list[Any]) -> bool:
        if not all(isinstance(value, str) for value in values):
            return False
        return names_a_fact(values) or bool(self._columns and self._columns.match_header(values))

    def _list_row(self, line: int, values: list[Any], around: _Fields) -> Row | Rejection:
        positions = self._columns.match_width(len(values)) if self._columns else None
        if self._columns and not positions:
            return _rejection(line, f"does not fit --columns {self._columns}", values)
        return _list_row(line, values, positions, around)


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
def _key_roles(keys: tuple[str, ...], option: str | None) -> Positions:
    if option:
        columns = Columns.parse(option)
        return columns.match_header(keys) or (find_roles(keys) if columns.in_order else {})
    return find_roles(keys)


@lru_cache(maxsize=256)
def _extra_roles(keys: tuple[str, ...]) -> Positions:
    """Beside a list of facts, `source` is their document and not a head."""
    positions = find_roles([*PHRASES, *(key if plain_name(key) not in PHRASES else "" for key in keys)])
    return {
        role: tuple(index - len(PHRASES) for index in indexes)
        for role, indexes in positions.items()
        if role not in PHRASES
    }


def _fields(positions: Positions, values: Sequence[Any]) -> dict[str, Any]:
    return {
        role: values[indexes[0]] if len(indexes) == 1 else [values[index] for index in indexes]
        for role, indexes in positions.items()
    }


def _by_columns(item: dict[str, Any], fields: _Fields) -> list[dict[str, Any]]:
    """The rows of `{"head": [...], "relation": [...], ...}`, or of pandas' `{"head": {"0": ...}, ...}`."""
    heads = fields["head"]
    if not isinstance(heads, list | dict) or (isinstance(heads, dict) and _text(heads) is not None):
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


def _list_row(line: int, values: list[Any], positions: Positions | None, around: _Fields) -> Row | Rejection:
    """Without positions: three phrases, then perhaps a confidence, a sentence and a document."""
    if positions:
        return _row(line, values, {**around, **_fields(positions, values)})
    roles = (*PHRASES, "confidence", "sentence", "document")
    fourth = (_text(values[3]) if len(values) > len(PHRASES) else None) or ""
    if not len(PHRASES) <= len(values) <= len(roles) or not (
        is_missing_number(fourth) or parse_number(fourth) is not None
    ):
        return _rejection(line, f"has {len(values)} values instead of a head, a relation and a tail", values)
    return _row(line, values, {**around, **dict(zip(roles, values, strict=False))})


def _row(line: int, value: object, fields: _Fields) -> Row | Rejection:
    texts = []
    for role in ROLES:
        field = fields.get(role)
        if isinstance(field, list | tuple) and role not in ("head", "relation", "confidence"):
            parts = [_text(part) for part in (field if role in ("tail", "context") else field[:1])]
            joined = ("; " if role == "context" else " ").join(filter(None, parts))
            field = field if None in parts else joined
        text = field if type(field) is str else _text(field)
        if text is None and role in PHRASES:
            return _rejection(line, f"the {role} is not text", value)
        texts.append(text or "")
    row = make_row(line, "", *texts)
    return row if isinstance(row, Row) else _rejection(line, row.reason, value)


def _text(value: object) -> str | None:
    """Empty for a null, and None for what is no text at all."""
    if isinstance(value, dict):
        value = next((value[key] for key in _TEXT_KEYS if key in value), value)
    if value is None or str(type(value).__name__) in ("NAType", "NaTType"):
        return ""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | bytes | Iterable):
        return None
    return "" if value != value else str(value)  # pandas marks a gap with NaN


def _rejection(line: int, reason: str, value: object) -> Rejection:
    try:
        return reject(line, reason, json.dumps(value, ensure_ascii=False))
    except (TypeError, ValueError):
        return reject(line, reason, repr(value))
