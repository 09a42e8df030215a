"""Scores canonicalization against published gold clusters, and measures how its time grows.

    CEKFA_DATA=FOLDER python benchmarks/clusters.py [nouns] [relations] [scaling]

FOLDER holds reverb/ReVerb45K, cesi/{base,ambiguous}.zip and relation-gold/. The defaults were chosen on
CESI's validation files and on the relations at even places in alphabetical order; the other half is
"untuned". It starts a private server in a temporary folder, unless --db names one, which then keeps
the graphs.
"""

import argparse
import dataclasses
import json
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from data_sets import data_folder
from scipy.cluster.hierarchy import fcluster, linkage
from temporary_server import temporary_server

import cekfa
from cekfa.core.clusters import ClusterScores
from cekfa.core.settings import Settings
from cekfa.core.snapshot import Snapshot, Vocabulary
from cekfa.formats.clusters import read_gold
from cekfa.learn.canonical.links import find_links
from cekfa.learn.canonical.metrics import score_clusters
from cekfa.learn.text import Embedder

SPACE = Settings().text_space
RAW_GOLD, NORMALISED_GOLD = "162NonNormalisedRP.json", "162NormalisedRP.json"
LOWEST_PRECISION = 0.7


@dataclasses.dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    db: str | None

    def load(self, name: str, source: object) -> cekfa.Graph:
        graph = cekfa.open(self.db, f"clusters-{name}")
        graph.ingest(source)
        return graph

    def reverb(self) -> cekfa.Graph:
        return self.load("reverb45k", self.data / "reverb" / "ReVerb45K")

    def cesi(self, name: str) -> cekfa.Graph:
        with zipfile.ZipFile(self.data / "cesi" / f"{name}.zip") as archive:
            files = [archive.extract(f"{name}/{name}_{split}", self.scratch) for split in ("valid", "test")]
        return self.load(name, files)

    def relation_gold(self, file: str, *, untuned: bool) -> Path:
        whole = self.data / "relation-gold" / file
        if not untuned:
            return whole
        relations = json.loads(whole.read_text(encoding="utf-8"))
        half = self.scratch / file
        half.write_text(json.dumps({name: relations[name] for name in sorted(relations)[1::2]}))
        return half


def report(label: str, scores: ClusterScores) -> None:
    measures = {"macro": scores.macro, "micro": scores.micro, "pairwise": scores.pairwise}
    figures = "  ".join(
        f"{name} {score.precision:.3f}/{score.recall:.3f}/{score.f1:.3f}" for name, score in measures.items()
    )
    print(
        f"{label:<28}{figures}  mean F1 {scores.mean_f1:.3f}  "
        f"{scores.labelled:,} labelled phrases in {scores.clusters:,} clusters",
        flush=True,
    )


def seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    work()
    return clock() - start


def nouns(bench: Bench) -> None:
    print("Noun phrases (precision/recall/F1)")
    with bench.reverb() as graph:
        graph.canonicalize(undo=True)
        report("ReVerb45K, CESI's clusters", graph.clusters.evaluate())
        first = seconds(graph.canonicalize, time.perf_counter)
        report("ReVerb45K", graph.clusters.evaluate())
        graph.canonicalize(undo=True)
        again = seconds(graph.canonicalize, time.perf_counter)
    print(f"canonicalize, nouns and relations: {again:.1f} s, or {first:.1f} s with embedding")


def relations(bench: Bench) -> None:
    print("Relation phrases (precision/recall/F1)")
    for label, graph, gold in (
        ("Base", bench.cesi("base"), NORMALISED_GOLD),
        ("Ambiguous", bench.cesi("ambiguous"), NORMALISED_GOLD),
        ("ReVerb45K", bench.reverb(), RAW_GOLD),
    ):
        with graph:
            graph.canonicalize()
            report(label, graph.clusters.evaluate(bench.relation_gold(gold, untuned=False)))
            report(f"{label}, untuned half", graph.clusters.evaluate(bench.relation_gold(gold, untuned=True)))

    gold = bench.relation_gold(RAW_GOLD, untuned=True)
    labels = read_gold(gold)[1]
    # Each phrase gets nouns of its own, so that only its text can help.
    triples = [(f"head {number}", phrase, f"tail {number}") for number, phrase in enumerate(sorted(labels))]
    with bench.load("untuned", triples) as graph:
        graph.canonicalize()
        ours = graph.clusters.evaluate(gold)
    report("Untuned half's own phrases", ours)
    precisions, recalls = average_linkage_curve(labels)
    for precision in (ours.micro.precision, LOWEST_PRECISION):
        plain = np.interp(precision, precisions, recalls)
        print(
            f"Average linkage at micro precision {precision:.3f}: micro recall {plain:.3f}. "
            f"Ours is {ours.micro.recall / plain:.2f} times that."
        )


def average_linkage_curve(labels: dict[str, frozenset[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Micro precision, rising, and micro recall of plain clustering of the text model's vectors."""
    phrases = sorted(labels)
    tree = linkage(Embedder().embed(SPACE, phrases).astype(np.float32), "average", "cosine")
    points = []
    for distance in np.arange(0.02, 0.6, 0.01):
        clusters = dict(zip(phrases, fcluster(tree, distance, "distance"), strict=True))
        micro = score_clusters(clusters, labels).micro
        points.append((micro.precision, micro.recall))
    precisions, recalls = np.array(sorted(points)).T
    return precisions, recalls


def scaling(bench: Bench) -> None:
    """Times the clustering alone, on ReVerb45K and on random facts that hold a tenth of its phrases."""
    with bench.reverb() as graph:
        whole = graph._snapshot(Settings(), splits=())
    embedder, embedded = Embedder(), {}

    def embed(texts):
        """The same few examples in every run, which would flatter the ratio."""
        if tuple(texts) not in embedded:
            embedded[tuple(texts)] = embedder.embed(SPACE, texts)
        return embedded[tuple(texts)]

    times = []
    for snapshot in (tenth_of(whole), whole):
        runs = [seconds(lambda: find_links(snapshot, SPACE, embed), time.process_time) for _ in range(3)]  # noqa: B023
        times.append(min(runs))
        print(f"{len(snapshot.nouns) + len(snapshot.relations):,} phrases: {times[-1]:.2f} s of CPU time")
    print(f"Ten times the phrases take {times[1] / times[0]:.1f} times as long.")


def tenth_of(snapshot: Snapshot) -> Snapshot:
    facts = np.random.default_rng(0).permutation(snapshot.facts)
    phrases = facts + np.array([0, len(snapshot.nouns), 0])
    arrivals = np.sort(np.unique(phrases, return_index=True)[1])
    facts = facts[: arrivals[len(arrivals) // 10] // 3]
    kept_nouns, ends = np.unique(facts[:, [0, 2]], return_inverse=True)
    kept_relations, middles = np.unique(facts[:, 1], return_inverse=True)
    return dataclasses.replace(
        snapshot,
        nouns=select(snapshot.nouns, kept_nouns),
        relations=select(snapshot.relations, kept_relations),
        facts=np.column_stack([ends[:, 0], middles, ends[:, 1]]),
        fact_ids=np.arange(len(facts)),
    )


def select(vocabulary: Vocabulary, kept: np.ndarray) -> Vocabulary:
    return Vocabulary(
        ids=vocabulary.ids[kept],
        keys=[vocabulary.keys[index] for index in kept],
        texts=[vocabulary.texts[index] for index in kept],
        clusters=np.arange(len(kept)),
        vectors={SPACE.name: vocabulary.vectors[SPACE.name][kept]},
        known=len(kept),
    )


def main() -> None:
    parts = {part.__name__: part for part in (nouns, relations, scaling)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Of {', '.join(parts)}. Default: all.")
    parser.add_argument("--db", metavar="URL")
    arguments = parser.parse_args()
    if not set(arguments.parts) <= set(parts):
        parser.error(f"name parts among {', '.join(parts)}")
    data = data_folder()
    with tempfile.TemporaryDirectory() as scratch, temporary_server():
        for name in arguments.parts or parts:
            parts[name](Bench(data, Path(scratch), arguments.db))


if __name__ == "__main__":
    main()
