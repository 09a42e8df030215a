"""Test accuracy, time and memory from a folder to a trained model, beside PyKEEN if asked.

    CEKFA_DATA=FOLDER python benchmarks/accuracy.py ReVerb20K --seeds 3 --pykeen
    CEKFA_DATA=FOLDER python benchmarks/accuracy.py ReVerb45K --own-clusters
    CEKFA_DATA=FOLDER python benchmarks/accuracy.py ReVerb20K -- --preset accurate

Arguments after `--` go to `cekfa train`. The database is the one that `cekfa` itself would use.
"""

import argparse
import statistics
import sys
import tempfile

from commands import command, new_graph
from data_sets import NAMES, ingest_arguments
from figures import ranking_line

from cekfa.core.quality import Evaluation
from cekfa.core.serialize import from_json


def evaluated(graph, seed):
    result = from_json(Evaluation, command(graph, "evaluate", "--split", "test").result)
    print(ranking_line(f"cekfa, seed {seed}", result))
    parts = {"encoders alone": result.without_reranker, **result.by_link, "most frequent": result.baseline}
    for name, metrics in parts.items():
        print(ranking_line(f"  {name}", metrics))
    if result.calibration and result.new_link_calibration:
        errors = result.calibration.expected_error, result.new_link_calibration.expected_error
        print("  calibration error {:.3f}, and {:.3f} for new links".format(*errors), flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", choices=NAMES)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument(
        "--own-clusters", action="store_true", help="canonicalize, in place of CESI's clusters"
    )
    parser.add_argument(
        "--pykeen",
        type=float,
        nargs="?",
        const=2,
        metavar="TIMES",
        help="give PyKEEN twice our time, or this",
    )
    parser.add_argument("--keep", action="store_true", help="keep the trained graph")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, for_training = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    with new_graph(options.data, keep=options.keep) as graph, tempfile.TemporaryDirectory() as scratch:
        steps = [command(graph, "ingest", *ingest_arguments(options.data, scratch))]
        if options.own_clusters:
            steps.append(command(graph, "canonicalize"))
        results = []
        for seed in range(options.seeds):
            trained = command(graph, "train", "--seed", seed, *for_training)
            if seed == 0:
                seconds = sum(step.seconds for step in (*steps, trained))
                # Starting, embedding and storing: all of the command but the training itself.
                embedding = trained.seconds - trained.result["seconds"]
                print(f"Folder to model: {seconds:.0f} s, {trained.gigabytes:.2f} GB")
            alone, valid = trained.result["seconds"], trained.result["quality"]["mrr"]
            print(f"Training alone: {alone:.0f} s; validation MRR {valid:.4f}")
            results.append(evaluated(graph, seed))
        means = [
            statistics.mean(getattr(one, name) for one in results)
            for name in ("mrr", "hits_at_1", "hits_at_10")
        ]
        print("Mean MRR {:.4f}, Hits@1 {:.4f}, Hits@10 {:.4f}".format(*means), flush=True)
        if options.pykeen:
            from peer import compare

            compare(graph, means[0], allowed=options.pykeen * seconds, embedding=embedding)


if __name__ == "__main__":
    main()
