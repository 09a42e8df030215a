"""The one scoring path. Predicting, completing, evaluating and calibrating all call `Ranker.rank`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from cekfa.core.progress import Advance
from cekfa.core.snapshot import NearestKeys, NearestPhrases
from cekfa.learn.cross_encoder import CrossEncoder, blend, candidate_pairs
from cekfa.learn.edges import Edges
from cekfa.learn.encoder import Encoder, Rows
from cekfa.learn.evidence import EvidenceNetwork
from cekfa.learn.features import describe
from cekfa.learn.known import Batch, Known
from cekfa.learn.neighbourhood import Neighbourhood
from cekfa.learn.neighbours import Products, batch_size
from cekfa.learn.paraphrases import Paraphrases
from cekfa.learn.proposer import Proposer
from cekfa.learn.retrieval import KnownFacts
from cekfa.learn.shortlist import Shortlist
from cekfa.learn.text import Embedder
from cekfa.learn.threads import side_by_side, useful_threads

T = TypeVar("T")
Reranker = EvidenceNetwork | CrossEncoder | None


class Stages(nn.Module):
    """Every trained part of a model."""

    def __init__(
        self, encoders: Sequence[Encoder], paraphrases: Paraphrases | None, reranker: Reranker
    ) -> None:
        super().__init__()
        self.encoders = list(encoders)
        self.members = nn.ModuleList(encoders)
        self.paraphrases = paraphrases
        self.reranker = reranker


@dataclass(frozen=True)
class Ranking:
    around: Neighbourhood
    shortlist: Shortlist
    scores: Tensor  # [b, c]: log-probabilities of the shortlist, minus infinity where it has no candidate

    def all_scores(self) -> Tensor:
        """[b, nouns]: known answers, which are certain, then the shortlist, then the rest in their order."""
        shortlist, present = self.shortlist, self.shortlist.prior.isfinite()
        cutoff = shortlist.prior.where(present, shortlist.order.amax(dim=1, keepdim=True)).amin(
            dim=1, keepdim=True
        )
        floor = self.scores.where(present, 0).amin(dim=1, keepdim=True)
        scores = (shortlist.order - cutoff).clamp_(max=0).add_(floor - 0.01)
        scores[shortlist.queries[present], shortlist.nouns[present]] = self.scores[present]
        scores[shortlist.known_answers] = 1
        return scores


class Ranker:
    def __init__(self, stages: Stages, rows: Rows, known: Known, embedder: Embedder) -> None:
        self.stages = stages
        self.known = known
        self.phrases = known.phrases
        self.known_facts = KnownFacts(known, embedder)
        self.batch_size = batch_size(self.phrases.noun_count, self.phrases.device)
        self._settings = self.phrases.settings
        self._proposer = Proposer(stages.encoders, rows)

    @torch.no_grad()
    def rank(
        self, batch: Batch, nearest: NearestPhrases | None = None, nearest_keys: NearestKeys | None = None
    ) -> Ranking:
        around = Neighbourhood(self.known, batch, nearest)
        shortlist = self.shortlist(batch, around)
        reranker = self.stages.reranker
        if isinstance(reranker, EvidenceNetwork):
            scores = reranker(shortlist.prior, self.features(around, shortlist))[:, :-1]
        elif isinstance(reranker, CrossEncoder):
            blended = blend(
                shortlist.prior, self.read(reranker, batch, shortlist, nearest_keys), reranker.alpha
            )
            # Undoing eq. 14 keeps the order, and lets one query's best answer be surer than another's.
            scores = blended.clamp(min=1e-30).log() + shortlist.prior[:, :1]
            scores = scores.where(shortlist.prior.isfinite(), -torch.inf)
        elif self._settings.reranker == "evidence":
            # With too few facts to fit the re-ranker, the encoder has not learned what is common either.
            nouns = shortlist.nouns
            counts = self.known.degree[nouns] + self.known.times_answered[batch.side[:, None], nouns]
            scores = functional.pad(shortlist.prior + counts.log(), (0, 1)).log_softmax(dim=1)[:, :-1]
        else:
            scores = shortlist.prior
        return Ranking(around, shortlist, scores)

    def over_batches(self, work: Callable[[Edges], T], queries: Edges, advance: Advance) -> list[T]:
        """The result of `work` for each batch of these queries."""
        batches, results = list(queries.batches(self.batch_size)), []
        reads_text = isinstance(self.stages.reranker, CrossEncoder)  # which fills the cores by itself
        threads = 1 if reads_text or len(batches) < 2 else useful_threads(self.phrases.device)
        with side_by_side(work, batches, threads) as finished:
            for batch, result in zip(batches, finished, strict=True):
                results.append(result)
                advance(len(batch))
        return results

    def first_stage(self, batch: Batch) -> Tensor:
        """The encoder's log-probabilities [b, nouns]: by eq. 11 where the cross-encoder blends them in."""
        scores = self._proposer.scores(batch)
        if self._settings.reranker == "cross-encoder" and self.stages.encoders[0].scorer.loss != "softmax":
            return functional.logsigmoid(scores)
        known = self.phrases.snapshot.nouns.known
        if known == scores.shape[1]:
            return scores.log_softmax(dim=1)
        # Phrases of held-out facts take no share of the probability, or they would reach the re-ranker.
        return scores.sub_(scores[:, :known].logsumexp(dim=1, keepdim=True))

    def shortlist(
        self, batch: Batch, around: Neighbourhood | None = None, *, count: int | None = None
    ) -> Shortlist:
        settings, first = self._settings, self.first_stage(batch)
        order = around.boosted(first) if around and settings.reranker == "evidence" else first
        if count is None:
            count = (
                settings.cross_encoder if settings.reranker == "cross-encoder" else settings.evidence
            ).candidates
        return Shortlist(self.known, batch, first, order, count)

    @torch.no_grad()
    def features(self, around: Neighbourhood, shortlist: Shortlist) -> Tensor:
        assert self.stages.paraphrases is not None
        batch = around.batch
        asked = self.stages.paraphrases(batch.relations.vectors[self._settings.text_space], batch.side)
        return describe(around, shortlist, Products(asked, self._paraphrase_table))

    def read(
        self, reader: CrossEncoder, batch: Batch, shortlist: Shortlist, nearest: NearestKeys | None = None
    ) -> Tensor:
        """Eq. 13 for each candidate: [b, c]."""
        nouns = self.phrases.snapshot.nouns.texts
        candidates = [[nouns[noun] for noun in row] for row in shortlist.nouns.tolist()]
        sentences = [
            self.known_facts.sentence(facts) for facts in self.known_facts.for_queries(batch, nearest)
        ]
        return reader.probabilities(candidate_pairs(batch, candidates, sentences)).view_as(shortlist.prior)

    @cached_property
    def _paraphrase_table(self) -> Tensor:
        assert self.stages.paraphrases is not None
        return self.stages.paraphrases.both_sides(self.phrases.relation_text)
