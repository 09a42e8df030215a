"""PyKEEN's PairRE on a graph's own splits, under cekfa's protocol.

    python benchmarks/peer.py GRAPH SECONDS --dimensions 200 --margin 6 --rate 0.01 --negatives 16

Only training counts towards its time. It is validated ten times, and its best state is tested.
"""

import argparse
import time
from dataclasses import asdict, dataclass

import torch
from figures import ranking_line
from pykeen.losses import NSSALoss
from pykeen.models import PairRE
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory

import cekfa
from cekfa.core.settings import EncoderSettings, Settings
from cekfa.learn import scorers
from cekfa.learn.edges import Edges
from cekfa.learn.known import Known, Phrases
from cekfa.learn.ranks import cluster_scores, filtered_ranks, metrics
from cekfa.store.graphs import require_graph
from cekfa.store.snapshots import read_held_out

CHECKS = 10
VALIDATION_QUERIES = 1000


@dataclass(frozen=True)
class Peer:
    dimensions: int = 200
    margin: float = 6
    rate: float = 0.01
    negatives: int = 16
    batch_size: int = 512


def splits(name):
    with cekfa.open(graph=name) as graph:
        snapshot = graph._snapshot(Settings(), splits=("valid", "test"))
        with graph._database.read() as connection:
            test, _ = read_held_out(connection, require_graph(connection, name).id, snapshot, "test")
    return Known(Phrases(snapshot, Settings(), torch.device("cpu"))), test


@torch.no_grad()
def measured(state, known, queries, clusters):
    """Scored by cekfa's PairRE, which the tests hold equal to PyKEEN's and which needs less memory."""
    nouns, relations = state
    scorer, ranks = scorers.PairRE(nouns.shape[1], EncoderSettings()), []
    for edges in queries.batches(16):
        asked = scorer.query(nouns[edges.source], relations[2 * edges.relation + edges.side])
        scores = cluster_scores(scorer.match(asked, nouns[None]), clusters)
        owners, answers = known.answers.to(edges.source, edges.relation, edges.side)
        ranks.append(filtered_ranks(scores, clusters[edges.target], (owners, clusters[answers])))
    return metrics(torch.cat(ranks))


def best_state(known, seconds, peer):
    phrases, edges = known.phrases, known.edges
    triples = torch.stack([edges.source, 2 * edges.relation + edges.side, edges.target], dim=1)
    factory = CoreTriplesFactory.create(triples, phrases.noun_count, 2 * phrases.relation_count)
    model = PairRE(
        triples_factory=factory, embedding_dim=peer.dimensions, loss=NSSALoss(peer.margin), random_seed=0
    )
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.parameters(), lr=peer.rate),
        negative_sampler_kwargs={"num_negs_per_pos": peer.negatives},
        automatic_memory_optimization=False,
    )
    validation = Edges.of(phrases.indexes(phrases.snapshot.valid))[:VALIDATION_QUERIES]
    spent, epoch, checks, best = 0.0, 0, 0, (-1.0, 0.0, None)
    while spent < seconds:
        started, epoch = time.perf_counter(), epoch + 1
        loop.train(
            factory, num_epochs=epoch, batch_size=peer.batch_size, continue_training=epoch > 1, use_tqdm=False
        )
        spent += time.perf_counter() - started
        if spent * CHECKS // seconds > checks:
            checks = spent * CHECKS // seconds
            with torch.no_grad():
                relations = torch.cat([part() for part in model.relation_representations], dim=1)
                state = model.entity_representations[0]().clone(), relations
            mrr = measured(state, known, validation, phrases.clusters).mrr
            print(f"  PyKEEN, epoch {epoch}, {spent:.0f} s: validation MRR {mrr:.4f}", flush=True)
            best = max(best, (mrr, spent, state), key=lambda entry: entry[0])
    return best[1:]


def compare(graph, our_mrr, our_seconds):
    known, test = splits(graph)
    spent, state = best_state(known, 2 * our_seconds, Peer())
    indexes = known.phrases.indexes
    result = measured(state, known, Edges.of(indexes(test.facts)), indexes(test.clusters))
    print(ranking_line(f"PyKEEN, best at {spent:.0f} s", result))
    print(f"cekfa's MRR is {our_mrr / result.mrr:.2f} times PyKEEN's, which had {2 * our_seconds:.0f} s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graph")
    parser.add_argument("seconds", type=float)
    for name, default in asdict(Peer()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=Peer.__annotations__[name], default=default)
    options = vars(parser.parse_args())
    known, _ = splits(options.pop("graph"))
    best_state(known, options.pop("seconds"), Peer(**options))


if __name__ == "__main__":
    main()
