"""A benchmark folder: train, valid and test files, and perhaps CaRe's ids and clusters."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from cekfa.core.errors import InputError, UsageError
from cekfa.core.rows import Delivery, Split, Table
from cekfa.formats import care
from cekfa.formats.columns import Columns
from cekfa.formats.files import read_file
from cekfa.formats.text import Text, open_text

_SPLITS: dict[Split, str] = {"train": "train|training", "valid": "valid|validation|val|dev", "test": "test"}
_ENDING = r"(\.(txt|tsv|csv|tab|json|jsonl|ndjson))?(\.gz)?"
_CARE_ENDING = r"_trip\.txt(\.gz)?"


@contextmanager
def open_folder(
    folder: Path, format: str | None, columns: Columns | None, encoding: str
) -> Iterator[Delivery]:
    try:
        files = sorted(path for path in folder.iterdir() if path.is_file())
    except OSError as error:
        raise InputError(f"{folder}: cannot be opened: {error.strerror}.") from error
    numbered = any(map(holds_ids, files))
    if numbered and (format or columns):
        raise UsageError(f"{folder} holds CaRe's id files, which take no --format or --columns.")
    with ExitStack() as stack:
        paths = _find_splits(folder, files, _CARE_ENDING if numbered else _ENDING)
        texts = {split: stack.enter_context(open_text(path, encoding)) for split, path in paths.items()}
        if numbered:
            yield _care_delivery(folder, texts, encoding)
        else:
            yield Delivery(
                [
                    replace(read_file(text, format, columns), split=split)
                    for split, text in texts.items()
                    if split == "train" or text.start.strip()
                ]
            )


def holds_ids(path: Path) -> bool:
    """Whether this is one of CaRe's splits, which mean nothing without the rest of their folder."""
    return bool(re.fullmatch(f"(?i)({'|'.join(_SPLITS.values())}){_CARE_ENDING}", path.name))


def _find_splits(folder: Path, files: list[Path], ending: str) -> dict[Split, Path]:
    paths: dict[Split, Path] = {}
    for split, names in _SPLITS.items():
        found = [path for path in files if re.fullmatch(f"(?i)({names}){ending}", path.name)]
        if len(found) > 1:
            listed = " and ".join(path.name for path in found)
            raise InputError(f"{folder}: {listed} could each be the {split} split. Keep one in the folder.")
        if found:
            paths[split] = found[0]
    if "train" not in paths:
        raise InputError(
            f"{folder}: a benchmark folder needs a file such as train.tsv or train_trip.txt. "
            f"To load ordinary files, name them: {folder / '*.tsv'}"
        )
    return paths


def _care_delivery(folder: Path, texts: dict[Split, Text], encoding: str) -> Delivery:
    nouns = care.read_spellings(folder / care.NOUNS, encoding)
    relations = care.read_spellings(folder / care.RELATIONS, encoding)

    def groups(name: str) -> list[list[str]]:
        return care.read_groups(folder / name, nouns, encoding) if (folder / name).exists() else []

    return Delivery(
        [
            Table(text.name, "care", care.read_triples(text, nouns, relations), split)
            for split, text in texts.items()
        ],
        distinct_keys=care.distinct_keys("noun", nouns) | care.distinct_keys("relation", relations),
        supplied_clusters=groups(care.SUPPLIED_CLUSTERS),
        gold_clusters=groups(care.GOLD_CLUSTERS),
    )
