"""What the last tenth of ReVerb20K's training facts adds: at once, after `train --update`, and retrained.

CEKFA_DATA=FOLDER python benchmarks/updates.py [--split valid]
"""

import argparse
import json
import random
import shutil
import tempfile
from pathlib import Path

from commands import command, new_graph
from data_sets import data_folder


def split_folder(scratch):
    """A copy of the benchmark with nine tenths of its training facts, and a file of the rest."""
    source = data_folder() / "reverb" / "ReVerb20K"
    folder = Path(shutil.copytree(source, Path(scratch, "first"), copy_function=shutil.copyfile))
    lines = (source / "train_trip.txt").read_text().splitlines()[1:]
    random.Random(0).shuffle(lines)
    cut = len(lines) * 9 // 10
    (folder / "train_trip.txt").write_text("\n".join([str(cut), *lines[:cut]]) + "\n")
    nouns, relations = (
        dict(line.split("\t")[::-1] for line in (source / name).read_text().splitlines()[1:])
        for name in ("ent2id.txt", "rel2id.txt")
    )
    rest = Path(scratch, "rest.jsonl")
    facts = (line.split() for line in lines[cut:])
    rest.write_text("".join(json.dumps([nouns[h], relations[r], nouns[t]]) + "\n" for h, r, t in facts))
    return folder, rest


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--split", choices=("valid", "test"), default="test")
    split = parser.parse_args().split
    with new_graph("updates") as graph, tempfile.TemporaryDirectory() as scratch:
        folder, rest = split_folder(scratch)
        command(graph, "ingest", folder)
        steps = {
            "trained on 90%": ["train"],
            "the rest ingested": ["ingest", rest],
            "after train --update": ["train", "--update"],
            "after a full training": ["train"],
        }
        for name, arguments in steps.items():
            seconds = command(graph, *arguments).seconds
            mrr = command(graph, "evaluate", "--split", split).result["mrr"]
            print(f"{name:<24} MRR {mrr:.4f}  {seconds:6.1f} s", flush=True)


if __name__ == "__main__":
    main()
