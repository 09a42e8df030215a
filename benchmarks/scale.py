"""How time and memory grow with ten times the facts, on generated graphs shaped like ReVerb45K.

    python benchmarks/scale.py [--facts 36000]

`canonicalize` embeds the phrases and indexes them. Both graphs answer the same number of queries.
The database is the one that `cekfa` itself would use.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from commands import command, new_graph
from tokenizers import Tokenizer

from cekfa.core.settings import DEFAULT_TEXT_MODEL

QUERIES = 4000
DATABASE_SIZE = "SELECT pg_database_size(current_database())"
SORTS = ["", "", "", "", " city", " university", " river", " group", " county", " museum"]
TENSES = [
    "",
    "was ",
    "is ",
    "has been ",
    "will be ",
    "was also ",
    "is often ",
    "was never ",
    "is now ",
    "had been ",
]
VERBS = ["founded", "located", "based", "named", "owned", "played", "married", "elected", "built", "released"]
ENDINGS = ["in", "by", "at", "for", "near", "with", "after", "from", "under", "as"]


def generated_facts(count, seed=0):
    """Names and wordings are drawn with long tails, and half of the facts reword a link that exists."""
    random = np.random.default_rng(seed)
    # The text model's own words, so that a phrase is as many tokens long as a real one.
    vocabulary = Tokenizer.from_pretrained(DEFAULT_TEXT_MODEL).get_vocab()
    words = sorted(word for word in vocabulary if word.isascii() and word.isalpha() and len(word) > 3)

    def word():
        return words[random.integers(len(words))]

    def long_tailed(size, power):
        return (size * random.random(count) ** power).astype(int)

    nouns = [
        " ".join(word() for _ in range(random.choice([1, 2, 2, 2, 2, 3]))) + random.choice(SORTS)
        for _ in range(count * 3 // 2)
    ]
    relations = [
        f"{random.choice(TENSES)}{random.choice(VERBS)} {word()} {random.choice(ENDINGS)}"
        for _ in range(count)
    ]
    heads, tails = long_tailed(len(nouns), 1.5), long_tailed(len(nouns), 4)
    earlier = np.where(random.random(count) < 0.5, long_tailed(count, 1), np.arange(count))
    rows = zip(heads[earlier], long_tailed(len(relations), 2), tails[earlier], strict=True)
    return [(nouns[head], relations[relation], nouns[tail]) for head, relation, tail in rows]


def measured(count):
    facts = generated_facts(count)
    with new_graph("scale") as graph, tempfile.TemporaryDirectory() as scratch:
        facts_file, queries_file = Path(scratch, "facts.tsv"), Path(scratch, "queries.tsv")
        facts_file.write_text("".join("\t".join(fact) + "\n" for fact in facts))
        queries_file.write_text("".join(f"{head}\t{relation}\t?\n" for head, relation, _ in facts[:QUERIES]))
        command(graph, "ingest", facts_file)
        steps = {
            "canonicalize": command(graph, "canonicalize"),
            "train": command(graph, "train"),
            "complete": command(graph, "complete", "--queries", queries_file),
        }
        [(stored,)] = (row.values() for row in command(graph, "sql", DATABASE_SIZE).result)
        status, done = command(graph, "status").result, steps["complete"].result
        print(
            f"{status['facts']:,} facts, {status['nouns']:,} nouns, {status['relations']:,} relations: "
            f"a model of {status['model']['size'] / 1e6:.0f} MB, a database of {stored / 1e6:.0f} MB, "
            f"{done['answered'] / done['seconds']:.0f} queries a second once it is loaded",
            flush=True,
        )
        return steps


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--facts", type=int, default=36_000, help="in the smaller graph")
    count = parser.parse_args().facts
    small, large = measured(count), measured(10 * count)
    for name, one in small.items():
        ten = large[name]
        print(
            f"{name:<13} {one.seconds:.0f} s to {ten.seconds:.0f} s ({ten.seconds / one.seconds:.1f}x), "
            f"CPU {one.cpu_seconds:.0f} s to {ten.cpu_seconds:.0f} s, "
            f"{one.gigabytes:.2f} GB to {ten.gigabytes:.2f} GB ({ten.gigabytes / one.gigabytes:.1f}x)"
        )


if __name__ == "__main__":
    main()
