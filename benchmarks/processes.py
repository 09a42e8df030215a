"""Validation MRR on ReVerb20K from one process, and from two under torchrun.

CEKFA_DATA=FOLDER python benchmarks/processes.py
"""

import subprocess
import sys

from commands import command, new_graph
from data_sets import data_folder

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]


def main():
    with new_graph("processes") as graph:
        command(graph, "ingest", data_folder() / "reverb" / "ReVerb20K")
        command(graph, "train")
        subprocess.run(
            [*TORCHRUN, "--nproc-per-node", "2", "-m", "cekfa", "train", "--graph", graph], check=True
        )
        models = command(graph, "models", "list").result
        for name, model in zip(("one process", "two processes"), models, strict=True):
            print(f"{name:<14} model {model['model_id']}, validation MRR {model['metrics']['mrr']:.4f}")


if __name__ == "__main__":
    main()
