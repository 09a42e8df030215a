"""Fine-tuning the cross-encoder on the encoder's hardest mistakes, and choosing alpha."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from cekfa.learn.cross_encoder import CrossEncoder, Pair, blend, candidate_pairs
from cekfa.learn.edges import Edges
from cekfa.learn.fitting import Fitting, Run, fit
from cekfa.learn.processes import broadcast, is_leader, process_count, process_rank
from cekfa.learn.ranker import Ranker

_ALPHAS = [tenths / 10 for tenths in range(10, -1, -1)]  # a tie goes to the encoder


def train_cross_encoder(ranker: Ranker, validation: Edges, run: Run) -> CrossEncoder:
    settings = ranker.phrases.settings.cross_encoder
    torch.manual_seed(run.seed_for("cross-encoder"))
    reader = CrossEncoder.pretrained(settings).to(run.device)
    pairs, labels = broadcast(training_pairs(ranker, run) if is_leader() else ([], []))
    chooser = _AlphaChooser(reader, ranker, validation) if len(validation) else None
    objective = _Objective(reader, pairs, torch.tensor(labels, device=run.device))
    fitting = Fitting(
        objective, len(pairs), settings.schedule, run, stage="cross-encoder", validate=chooser, shared=True
    )
    fit([fitting], run.progress, "Training the cross-encoder")
    if chooser and not settings.schedule.validate_every and is_leader():
        chooser()
    return reader


def training_pairs(ranker: Ranker, run: Run) -> tuple[list[Pair], list[float]]:
    """For each training query its answer, then the encoder's best wrong answers to that same query."""
    known, phrases = ranker.known, ranker.phrases
    settings, nouns = phrases.settings.cross_encoder, phrases.snapshot.nouns.texts
    chosen = run.shuffled(len(known.edges), "cross-encoder queries")[: settings.max_queries or None]
    pairs: list[Pair] = []
    labels: list[float] = []
    with run.progress.task("Finding hard negatives", len(chosen)) as advance:
        for indexes in chosen.split(ranker.batch_size):
            edges = known.edges[indexes]
            batch = phrases.batch(edges)
            shortlist = ranker.shortlist(batch, count=settings.negatives)
            is_wrong = shortlist.prior.isfinite() & ~phrases.same_cluster(
                shortlist.nouns, edges.target[:, None]
            )
            candidates = [
                [nouns[answer], *(nouns[noun] for noun in row if noun >= 0)]
                for answer, row in zip(
                    edges.target.tolist(), shortlist.nouns.where(is_wrong, -1).tolist(), strict=True
                )
            ]
            sentences = [
                ranker.known_facts.sentence(facts) for facts in ranker.known_facts.for_training(indexes)
            ]
            pairs += candidate_pairs(batch, candidates, sentences)
            labels += [float(position == 0) for row in candidates for position in range(len(row))]
            advance(len(indexes))
    return pairs, labels


class _Objective(nn.Module):
    def __init__(self, reader: CrossEncoder, pairs: Sequence[Pair], labels: Tensor) -> None:
        super().__init__()
        self.reader = reader
        self._pairs = pairs
        self._labels = labels

    def forward(self, examples: Tensor) -> Tensor:
        share = examples[process_rank() :: process_count()]
        logits = self.reader([self._pairs[index] for index in share.tolist()])
        return functional.binary_cross_entropy_with_logits(logits, self._labels[share])


class _AlphaChooser:
    """Each call sets the reader's alpha to the best on validation, and returns the MRR within the top K."""

    def __init__(self, reader: CrossEncoder, ranker: Ranker, validation: Edges) -> None:
        self._reader = reader
        self._ranker = ranker
        self._validation = validation

    def __call__(self) -> float:
        phrases = self._ranker.phrases
        totals = torch.zeros(len(_ALPHAS))
        for edges in self._validation.batches(self._ranker.batch_size):
            batch = phrases.batch(edges)
            shortlist = self._ranker.shortlist(batch)
            second = self._ranker.read(self._reader, batch, shortlist)
            is_answer = shortlist.answers(phrases, edges.target)
            for position, alpha in enumerate(_ALPHAS):
                order = blend(shortlist.prior, second, alpha).argsort(dim=1, descending=True, stable=True)
                hits = is_answer.gather(1, order).float()
                totals[position] += (hits.amax(dim=1) / (hits.argmax(dim=1) + 1)).sum().item()
        self._reader.alpha.fill_(_ALPHAS[int(totals.argmax())])
        return totals.max().item() / len(self._validation)
