"""Presets, and settings from a TOML file."""

import dataclasses
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from cekfa.core.errors import InputError, UsageError
from cekfa.core.settings import RerankerName, ScorerName, Settings

Values = Mapping[str, Any]

SCORERS: tuple[str, ...] = get_args(ScorerName)
RERANKERS: tuple[str, ...] = get_args(RerankerName)
_MPNET = "sentence-transformers/all-mpnet-base-v2"

PRESETS: dict[str, Values] = {
    "default": {},
    "accurate": {
        "text_model": _MPNET,
        "max_slice": 5000,
        "encoder": {"dimensions": 256, "hidden": 512, "dropout": 0.4, "negatives": 512},
        "evidence": {"candidates": 120},
    },
    "paper": {
        "text_model": _MPNET,
        "scorer": "resnet",
        "reranker": "cross-encoder",
        "encoder": {
            "initialisation": "tokens",
            "noun_averaging": True,
            "relation_neighbours": 5,
            "relation_template": "[ENT1] {} [ENT2]",
            "relation_table": True,
            "table_dropout": 0,
            "schedule": {
                "epochs": 500,
                "learning_rate": 1e-4,
                "table_learning_rate": 1e-4,
                "batch_size": 1024,
                "min_steps": 0,
                "weight_decay": 0,
                "decay": "plateau",
                "validate_every": 5,
                "patience": 10,
            },
        },
    },
}

_PAPER_ONE_TO_N = {"negatives": 0, "schedule": {"batch_size": 128, "max_gradient_norm": 1}}
_PAPER_SAMPLED = {"negatives": 256}
_LAPTOP_ONE_TO_N = {"hidden": 512, "dropout": 0.1, "negatives": 1024, "schedule": {"batch_size": 256}}
_LAPTOP_SAMPLED = {"hidden": 512, "negatives": 64, "dimensions": 128, "schedule": {"batch_size": 256}}

# Each scorer's loss needs its own sizes: the paper's under its preset, and a laptop's under the others.
_PAPER_ENCODERS: dict[str, Values] = {
    "gated": {},
    "conve": {**_PAPER_ONE_TO_N, "dropout": 0.5},
    "resnet": {**_PAPER_ONE_TO_N, "dropout": 0.2},
    **dict.fromkeys(("transe", "complex", "rotate", "pairre"), _PAPER_SAMPLED),
}
_LAPTOP_ENCODERS: dict[str, Values] = {
    "gated": {},
    "conve": {**_LAPTOP_ONE_TO_N, "dimensions": 128},
    "resnet": {**_LAPTOP_ONE_TO_N, "dimensions": 64},
    **dict.fromkeys(("transe", "complex", "rotate", "pairre"), _LAPTOP_SAMPLED),
}

_AT_LEAST = {
    **dict.fromkeys(("batch_size", "folds", "candidates", "similar_phrases", "max_validation_queries"), 1),
    **dict.fromkeys(("dimensions", "hidden", "max_tokens"), 8),
    "update_passes": 1,
    "slices": 2,
}
_SHARES = frozenset({"dropout", "table_dropout", "text_dropout", "warmup"})


def load_settings(
    *, preset: str | None = None, config: Path | Values | None = None, **options: object
) -> Settings:
    """The preset, then the TOML file or mapping, then the options (scorer, reranker, seed) that are given."""
    from_file = config if isinstance(config, Mapping) else _read_toml(config) if config else {}
    given = {name: value for name, value in {"preset": preset, **options}.items() if value is not None}
    chosen = {**from_file, **given}
    name = apply(Settings(), chosen).preset
    if name not in PRESETS:
        raise UsageError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    settings = apply(Settings(), PRESETS[name])
    encoders = _PAPER_ENCODERS if name == "paper" else _LAPTOP_ENCODERS
    return apply(apply(settings, {"encoder": encoders[apply(settings, chosen).scorer]}), chosen)


def apply(settings: Any, values: Values, section: str = "") -> Any:
    """A copy of the settings with these values, each of them checked."""
    types = {field.name: field.type for field in dataclasses.fields(settings)}
    changes = {}
    for name, value in values.items():
        if name not in types:
            raise UsageError(f"Unknown setting {section}{name}. The settings there are {', '.join(types)}.")
        if dataclasses.is_dataclass(types[name]) and isinstance(value, Mapping):
            changes[name] = apply(getattr(settings, name), value, f"{section}{name}.")
        elif wanted := _unmet_need(name, types[name], value):
            raise UsageError(f"The setting {section}{name} must be {wanted}, not {value!r}.")
        else:
            changes[name] = value
    return dataclasses.replace(settings, **changes)


def _unmet_need(name: str, expected: Any, value: Any) -> str | None:
    if get_origin(expected) is Literal:
        return None if value in get_args(expected) else "one of " + ", ".join(get_args(expected))
    if expected in (int, float):
        least, limit = _AT_LEAST.get(name, 0), 1 if name in _SHARES else math.inf
        if type(value) in (int, expected) and least <= value < limit:
            return None
        number = "a whole number" if expected is int else "a number"
        return f"{number} of at least {least}" + (" and below 1" if name in _SHARES else "")
    if name.endswith("template"):
        return None if isinstance(value, str) and "{}" in value else "text that holds {}"
    return None if type(value) is expected else {str: "text", bool: "true or false"}.get(expected, "a table")


def _read_toml(path: Path) -> Values:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}") from error
