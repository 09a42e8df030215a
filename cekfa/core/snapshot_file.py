"""A snapshot as one safetensors file, so that it can travel to a machine with no database."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from cekfa.core.errors import InputError
from cekfa.core.snapshot import Snapshot, Vocabulary

_FORMAT = "cekfa snapshot"
_VERSION = 1


def snapshot_to_bytes(snapshot: Snapshot) -> bytes:
    header: dict[str, Any] = {"format": _FORMAT, "version": _VERSION, "revision": snapshot.revision}
    arrays = {"facts": snapshot.facts, "fact_ids": snapshot.fact_ids, "valid": snapshot.valid}
    if snapshot.key_vectors is not None:
        arrays["key_vectors"] = snapshot.key_vectors
    for name, vocabulary in (("nouns", snapshot.nouns), ("relations", snapshot.relations)):
        header[name] = {
            "keys": list(vocabulary.keys),
            "texts": list(vocabulary.texts),
            "known": vocabulary.known,
            "spaces": list(vocabulary.vectors),
        }
        arrays |= {f"{name}.ids": vocabulary.ids, f"{name}.clusters": vocabulary.clusters}
        arrays |= {f"{name}.vectors.{space}": vectors for space, vectors in vocabulary.vectors.items()}
    # The header is a tensor because safetensors limits its own metadata to 100 MB.
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def snapshot_from_bytes(data: bytes, name: str = "The data") -> Snapshot:
    try:
        arrays = safetensors.numpy.load(data)
        header = json.loads(arrays["header"].tobytes())
        if header["format"] != _FORMAT:
            raise ValueError(header["format"])
        if header["version"] > _VERSION:
            raise InputError(f"{name} is a snapshot from a newer release of cekfa. Upgrade cekfa to read it.")
        return Snapshot(
            revision=header["revision"],
            nouns=_vocabulary("nouns", header, arrays),
            relations=_vocabulary("relations", header, arrays),
            facts=arrays["facts"],
            fact_ids=arrays["fact_ids"],
            valid=arrays["valid"],
            key_vectors=arrays.get("key_vectors"),
        )
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not a whole cekfa snapshot. Write one with `cekfa export --snapshot FILE`."
        ) from error


def load_snapshot(path: Path) -> Snapshot:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return snapshot_from_bytes(data, str(path))


def _vocabulary(name: str, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Vocabulary:
    return Vocabulary(
        ids=arrays[f"{name}.ids"],
        keys=header[name]["keys"],
        texts=header[name]["texts"],
        clusters=arrays[f"{name}.clusters"],
        vectors={space: arrays[f"{name}.vectors.{space}"] for space in header[name]["spaces"]},
        known=header[name]["known"],
    )
