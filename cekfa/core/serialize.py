"""Records as JSON."""

import dataclasses
import math
from collections.abc import Mapping
from datetime import date, time
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin


def to_json(value: object) -> Any:
    """Plain lists, dictionaries and scalars. A field such as `hits_at_1` gets the key `hits@1`."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    record: type = type(value)
    if dataclasses.is_dataclass(value):
        return {key: to_json(getattr(value, field.name)) for key, field in _fields(record).items()}
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value)


def from_json(kind: Any, value: Any) -> Any:
    """Undoes `to_json` for a record made of records, mappings, tuples, scalars and None."""
    if value is None:
        return None
    if get_origin(kind) is UnionType:
        return from_json(get_args(kind)[0], value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        present = _fields(kind).items()
        return kind(
            **{field.name: from_json(field.type, value[key]) for key, field in present if key in value}
        )
    if get_origin(kind) is Mapping:
        return {key: from_json(get_args(kind)[1], item) for key, item in value.items()}
    if get_origin(kind) is tuple:
        return tuple(from_json(get_args(kind)[0], item) for item in value)
    return value


@cache
def _fields(record: type) -> dict[str, dataclasses.Field]:
    return {field.name.replace("hits_at_", "hits@"): field for field in dataclasses.fields(record)}
