"""PyKEEN's PairRE on a graph's own splits, under cekfa's protocol.

    python benchmarks/peer.py GRAPH SECONDS --dimensions 200 --margin 9 --rate 0.1 --negatives 16

That prints validation figures alone, for choosing PyKEEN's settings. `accuracy.py --pykeen` compares.
Only training counts towards either side's time. PyKEEN is validated ten times, and its best state is tested.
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
from cekfa.cli.memory import keep_freed_memory
from cekfa.core.presets import load_settings
from cekfa.core.progress import Progress
from cekfa.core.settings import EncoderSettings, Settings
from cekfa.learn import scorers
from cekfa.learn.edges import Edges
from cekfa.learn.evaluation import encoder_mrr
from cekfa.learn.known import Known, Phrases
from cekfa.learn.predictor import Predictor
from cekfa.learn.ranks import cluster_scores, filtered_ranks, metrics
from cekfa.learn.text import Embedder
from cekfa.learn.training import train
from cekfa.store.graphs import require_graph
from cekfa.store.snapshots import read_held_out

CPU = torch.device("cpu")
CHECKS = 10
PATIENCE = 3  # checks with no gain
VALIDATION_QUERIES = 1000
OUR_EPOCHS = (0.125, 0.25, 0.5, 1, 2, 4, 10)


@dataclass(frozen=True)
class Peer:
    dimensions: int = 200
    margin: float = 9
    rate: float = 0.1
    negatives: int = 16
    batch_size: int = 2048


@dataclass(frozen=True)
class Best:
    valid_mrr: float
    seconds: float
    state: tuple


def splits(name):
    """The training facts, a sample of validation queries, and the test split."""
    with cekfa.open(graph=name) as graph:
        snapshot = graph._snapshot(Settings(), splits=("valid", "test"))
        with graph._database.read() as connection:
            test, _ = read_held_out(connection, require_graph(connection, name).id, snapshot, "test")
    phrases = Phrases(snapshot, Settings(), CPU)
    valid = Edges.of(phrases.indexes(snapshot.valid))
    sample = torch.randperm(len(valid), generator=torch.Generator().manual_seed(0))[:VALIDATION_QUERIES]
    return Known(phrases), valid[sample], test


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


def best_state(known, validation, seconds, peer):
    phrases, edges = known.phrases, known.edges
    triples = torch.stack([edges.source, 2 * edges.relation + edges.side, edges.target], dim=1)
    factory = CoreTriplesFactory.create(triples, phrases.noun_count, 2 * phrases.relation_count)
    model = PairRE(
        triples_factory=factory, embedding_dim=peer.dimensions, loss=NSSALoss(peer.margin), random_seed=0
    )
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.parameters(), lr=peer.rate, fused=True),
        # With inverse triples every query asks for a tail. Corrupting heads too halves its MRR.
        negative_sampler_kwargs={"num_negs_per_pos": peer.negatives, "corruption_scheme": ("tail",)},
        automatic_memory_optimization=False,
    )
    spent, epoch, checks, stalls, best = 0.0, 0, 0, 0, None
    while spent < seconds and stalls < PATIENCE:
        started, epoch = time.perf_counter(), epoch + 1
        loop.train(
            factory,
            num_epochs=epoch,
            batch_size=peer.batch_size,
            continue_training=epoch > 1,
            use_tqdm=False,
            pin_memory=False,
        )
        spent += time.perf_counter() - started
        if spent * CHECKS // seconds > checks:
            checks, stalls = spent * CHECKS // seconds, stalls + 1
            with torch.no_grad():
                relations = torch.cat([part() for part in model.relation_representations], dim=1)
                state = model.entity_representations[0]().clone(), relations
            mrr = measured(state, known, validation, phrases.clusters).mrr
            print(f"  PyKEEN, epoch {epoch}, {spent:.0f} s: validation MRR {mrr:.4f}", flush=True)
            if best is None or mrr > best.valid_mrr:
                best, stalls = Best(mrr, spent, state), 0
    return best


def seconds_to_reach(valid_mrr, known, validation):
    """The shortest training of the default encoder that is as good on the same queries, or None."""
    snapshot, embedder = known.phrases.snapshot, Embedder()
    for epochs in OUR_EPOCHS:
        encoder = {"schedule": {"epochs": epochs, "min_steps": 0}}
        settings = load_settings(reranker="none", config={"encoder": encoder, "max_validation_queries": 1})
        started = time.perf_counter()
        model = train(snapshot, settings, device=CPU, progress=Progress(), embedder=embedder)
        seconds = time.perf_counter() - started
        mrr = encoder_mrr(Predictor(model, snapshot, embedder=embedder, device=CPU).ranker, validation)
        print(f"  cekfa's encoder, {epochs} epochs, {seconds:.1f} s: validation MRR {mrr:.4f}", flush=True)
        if mrr >= valid_mrr:
            return seconds
    return None


def compare(graph, our_mrr, *, allowed, embedding):
    """PyKEEN gets `allowed` seconds. `embedding` is how many cekfa needed before it could train."""
    keep_freed_memory()
    known, validation, test = splits(graph)
    best = best_state(known, validation, allowed, Peer())
    indexes = known.phrases.indexes
    result = measured(best.state, known, Edges.of(indexes(test.facts)), indexes(test.clusters))
    print(ranking_line(f"PyKEEN, best at {best.seconds:.0f} s", result))
    print(f"cekfa's MRR is {our_mrr / result.mrr:.2f} times PyKEEN's, which was allowed {allowed:.0f} s.")
    if ours := seconds_to_reach(best.valid_mrr, known, validation):
        print(
            f"cekfa reaches PyKEEN's best {best.seconds / ours:.1f} times sooner, "
            f"and {best.seconds / (ours + embedding):.1f} times with {embedding:.0f} s for embedding."
        )
    else:
        print("cekfa's encoder alone does not reach PyKEEN's best.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graph")
    parser.add_argument("seconds", type=float)
    for name, default in asdict(Peer()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=Peer.__annotations__[name], default=default)
    options = vars(parser.parse_args())
    keep_freed_memory()
    known, validation, _ = splits(options.pop("graph"))
    best_state(known, validation, options.pop("seconds"), Peer(**options))


if __name__ == "__main__":
    main()
