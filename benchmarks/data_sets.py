"""The benchmarks' data sets, as arguments for `cekfa ingest`. CEKFA_DATA names their folder."""

import json
import os
import random
import zipfile
from pathlib import Path

NAMES = ("ReVerb20K", "ReVerb45K", "ConceptNet", "Ambiguous")


def data_folder():
    if "CEKFA_DATA" not in os.environ:
        raise SystemExit("Set CEKFA_DATA to the folder of data sets: docs/benchmarks.md gives its layout.")
    return Path(os.environ["CEKFA_DATA"])


def ingest_arguments(name, scratch):
    if name == "ConceptNet":
        return [data_folder() / "conceptnet100k", "--columns", "relation,head,tail"]
    if name == "Ambiguous":
        return [_split_ambiguous(Path(scratch, name))]
    return [data_folder() / "reverb" / name]


def _split_ambiguous(folder):
    """CESI's distinct triples, split 80 / 8 / 12 like the ReVerb sets, with a fixed seed."""
    with zipfile.ZipFile(data_folder() / "cesi" / "ambiguous.zip") as archive:
        lines = [line for split in ("valid", "test") for line in archive.open(f"ambiguous/ambiguous_{split}")]
    facts = sorted(
        {tuple(" ".join(part.casefold().split()) for part in json.loads(line)["triple"]) for line in lines}
    )
    random.Random(0).shuffle(facts)
    first, second = int(0.8 * len(facts)), int(0.88 * len(facts))
    folder.mkdir()
    for split, part in {"train": facts[:first], "valid": facts[first:second], "test": facts[second:]}.items():
        (folder / f"{split}.jsonl").write_text("".join(json.dumps(fact) + "\n" for fact in part))
    return folder
