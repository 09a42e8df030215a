"""One fact from a list or a mapping of values, whether they come from JSON or from Python."""

import json
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from typing import Any

from cekfa.core.rows import Rejection, Row
from cekfa.formats.checks import is_missing_number, make_row, parse_number, reject
from cekfa.formats.columns import Columns, show_columns
from cekfa.formats.names import PHRASES, ROLES, Positions, count_phrases, find_roles

Fields = Mapping[str, Any]  # by role

UNKNOWN_KEYS = "has no keys for a head, a relation and a tail among "
_TEXT_KEYS = ("text", "name", "label", "id")


def read_fact(line: int, value: object) -> Row | Rejection:
    """One fact from Python: a sequence of phrases, or a mapping or record that names them."""
    if isinstance(value, str | bytes):
        return reject_value(line, "is one text instead of a head, a relation and a tail", value)
    if isinstance(value, Mapping):
        positions = key_roles(tuple(map(str, value)), None)
        if count_phrases(positions) < len(PHRASES):
            return reject_keys(line, value)
        fields = pick_fields(positions, list(value.values()))
    elif all(hasattr(value, role) for role in PHRASES):
        fields = {role: getattr(value, role, None) for role in ROLES}
    elif isinstance(value, Iterable) and not isinstance(value, Set):
        return list_row(line, list(value), None, {})
    else:
        return reject_value(line, "is not a head, a relation and a tail", value)
    return fields_row(line, value, fields)


@lru_cache(maxsize=256)
def key_roles(keys: tuple[str, ...], option: str | None) -> Positions:
    if option:
        columns = Columns.parse(option)
        return columns.match_header(keys) or (find_roles(keys) if columns.in_order else {})
    return find_roles(keys)


def pick_fields(positions: Positions, values: Sequence[Any]) -> dict[str, Any]:
    return {
        role: values[indexes[0]] if len(indexes) == 1 else [values[index] for index in indexes]
        for role, indexes in positions.items()
    }


def list_row(line: int, values: list[Any], positions: Positions | None, around: Fields) -> Row | Rejection:
    """Without positions: three phrases, then perhaps a confidence, a sentence and a document."""
    if positions:
        return fields_row(line, values, {**around, **pick_fields(positions, values)})
    roles = (*PHRASES, "confidence", "sentence", "document")
    fourth = (as_text(values[3]) if len(values) > len(PHRASES) else None) or ""
    if not len(PHRASES) <= len(values) <= len(roles) or not (
        is_missing_number(fourth) or parse_number(fourth) is not None
    ):
        return reject_value(
            line, f"has {len(values)} values instead of a head, a relation and a tail", values
        )
    return fields_row(line, values, {**around, **dict(zip(roles, values, strict=False))})


def fields_row(line: int, value: object, fields: Fields) -> Row | Rejection:
    texts = []
    for role in ROLES:
        field = fields.get(role)
        if isinstance(field, list | tuple) and role not in ("head", "relation", "confidence"):
            parts = [as_text(part) for part in (field if role in ("tail", "context") else field[:1])]
            joined = ("; " if role == "context" else " ").join(filter(None, parts))
            field = field if None in parts else joined
        text = field if type(field) is str else as_text(field)
        if text is None and role in PHRASES:
            return reject_value(line, f"the {role} is not text", value)
        texts.append(text or "")
    row = make_row(line, "", *texts)
    return row if isinstance(row, Row) else reject_value(line, row.reason, value)


def as_text(value: object) -> str | None:
    """Empty for a null, and None for what is no text at all."""
    if isinstance(value, dict):
        value = next((value[key] for key in _TEXT_KEYS if key in value), value)
    if value is None or type(value).__name__ == "NAType":  # pandas' NA, which cannot be compared
        return ""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | bytes | Iterable):
        return None
    return "" if value != value else str(value)  # pandas marks a gap with NaN


def reject_value(line: int, reason: str, value: object) -> Rejection:
    try:
        return reject(line, reason, json.dumps(value, ensure_ascii=False))
    except (TypeError, ValueError):
        return reject(line, reason, repr(value))


def reject_keys(line: int, item: Mapping[Any, Any]) -> Rejection:
    return reject_value(line, UNKNOWN_KEYS + (show_columns(list(map(str, item))) or "its keys"), item)
