"""Records as JSON."""

import dataclasses
import math
from collections.abc import Mapping
from datetime import date, time
from typing import Any


def to_json(value: object) -> Any:
    """Plain lists, dictionaries and scalars. A field such as `hits_at_1` gets the key `hits@1`."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if dataclasses.is_dataclass(value):
        return {
            field.name.replace("hits_at_", "hits@"): to_json(getattr(value, field.name))
            for field in dataclasses.fields(value)
        }
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value)
