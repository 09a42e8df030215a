"""Queries in text to answers with their evidence."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import torch

from cekfa.core.answers import (
    Answer,
    Evidence,
    Prediction,
    Query,
    ResolvedPhrase,
    ResolvedQuery,
    SimilarPhrase,
)
from cekfa.core.phrases import Kind, phrase_key, tidy
from cekfa.core.snapshot import NearestKeys, NearestPhrases, Snapshot
from cekfa.learn.known import Batch, Known, Phrases, QueryPhrases
from cekfa.learn.listing import Offer, offers
from cekfa.learn.model import Model
from cekfa.learn.neighbourhood import Neighbourhood
from cekfa.learn.ranker import Ranker
from cekfa.learn.support import supporting_facts
from cekfa.learn.text import Embedder

Triple = tuple[str, str, str]

_SIMILAR_SHOWN = 3
# An answer has little evidence when no fact is this like its query, unless it is this likely all the same.
_TELLING_SIMILARITY = 0.2
_TELLING_CONFIDENCE = 0.15


class Predictor:
    """A model over a snapshot, which may hold facts and phrases that the model never saw."""

    def __init__(self, model: Model, snapshot: Snapshot, *, embedder: Embedder, device: torch.device) -> None:
        self._snapshot = snapshot
        self._embedder = embedder
        self._phrases = Phrases(snapshot, model.settings, device)
        self.calibrator = model.calibrator
        self.ranker = Ranker(
            model.stages_on(device), model.lexicon.rows(self._phrases), Known(self._phrases), embedder
        )
        self._members: dict[int, list[str]] = {}
        for noun, cluster in enumerate(self._phrases.cluster_list):
            if cluster != noun:
                self._members.setdefault(cluster, [snapshot.nouns.texts[cluster]]).append(
                    snapshot.nouns.texts[noun]
                )

    @torch.inference_mode()
    def answer(
        self,
        queries: Sequence[Query],
        *,
        top: int,
        rejected: Collection[Triple] = (),
        nearest: NearestPhrases | None = None,
        nearest_keys: NearestKeys | None = None,
    ) -> list[Answer]:
        """`rejected` holds the keys of facts that must not be offered, under any alias."""
        ruled_out = self._ruled_out(rejected)
        answers = []
        for start in range(0, len(queries), self.ranker.batch_size):
            chunk = queries[start : start + self.ranker.batch_size]
            batch = Batch(
                self._resolve("noun", [query.phrase for query in chunk]),
                self._resolve("relation", [query.relation for query in chunk]),
                self._phrases.indexes([query.direction == "head" for query in chunk]),
            )
            ranking = self.ranker.rank(batch, nearest, nearest_keys)
            hidden = [
                ruled_out.get(
                    (self._identity("noun", noun), self._identity("relation", relation), side), set()
                )
                for noun, relation, side in zip(
                    batch.nouns.texts, batch.relations.texts, batch.side.tolist(), strict=True
                )
            ]
            answers += self._answers(chunk, ranking.around, *offers(ranking, top, hidden))
        return answers

    def _resolve(self, kind: Kind, texts: Sequence[str]) -> QueryPhrases:
        vocabulary = self._snapshot.vocabulary(kind)
        found = [vocabulary.find(text) for text in texts]
        selected = self._phrases.select(
            kind, self._phrases.indexes([-1 if index is None else index for index in found])
        )
        unseen = [position for position, index in enumerate(found) if index is None]
        spellings = [
            tidy(text) if index is None else vocabulary.texts[index]
            for text, index in zip(texts, found, strict=True)
        ]
        if unseen:
            for space, vectors in selected.vectors.items():
                embedded = self._embedder.embed(space, [spellings[position] for position in unseen])
                vectors[unseen] = self._phrases.floats(space, embedded)
        return QueryPhrases(selected.indexes, spellings, selected.vectors)

    def _identity(self, kind: Kind, text: str) -> int | str:
        """A phrase's cluster, or its key if the graph lacks it."""
        vocabulary = self._snapshot.vocabulary(kind)
        index = vocabulary.find(text)
        return phrase_key(text) if index is None else int(vocabulary.clusters[index])

    def _ruled_out(self, rejected: Collection[Triple]) -> dict[tuple[int | str, int | str, int], set[int]]:
        """The clusters that may not answer each (phrase, relation, side)."""
        ruled_out = defaultdict(set)
        for keys in rejected:
            head, relation, tail = (
                int(vocabulary.clusters[vocabulary.by_key[key]]) if key in vocabulary.by_key else key
                for key, vocabulary in zip(
                    keys, (self._snapshot.nouns, self._snapshot.relations, self._snapshot.nouns), strict=True
                )
            )
            for side, (asked, answer) in enumerate([(head, tail), (tail, head)]):
                if isinstance(answer, int):
                    ruled_out[asked, relation, side].add(answer)
        return ruled_out

    def _answers(
        self,
        queries: Sequence[Query],
        around: Neighbourhood,
        known: list[list[int]],
        offered: list[list[Offer]],
    ) -> list[Answer]:
        predictions = self._predictions(around, offered)
        nouns = self._resolved(around, "noun", [query.phrase for query in queries])
        relations = self._resolved(around, "relation", [query.relation for query in queries])
        texts = self._snapshot.nouns.texts
        return [
            Answer(
                ResolvedQuery(noun, relation, None, "tail")
                if query.direction == "tail"
                else ResolvedQuery(None, relation, noun, "head"),
                tuple(dict.fromkeys(texts[answer] for answer in answers)),
                tuple(predicted),
                little_evidence=familiarity < 0.5 or not (predicted and _is_telling(predicted[0])),
            )
            for query, noun, relation, answers, predicted, familiarity in zip(
                queries, nouns, relations, known, predictions, around.familiarity.tolist(), strict=True
            )
        ]

    def _resolved(self, around: Neighbourhood, kind: Kind, typed: Sequence[str]) -> list[ResolvedPhrase]:
        texts = self._snapshot.vocabulary(kind).texts
        indexes = (around.batch.nouns if kind == "noun" else around.batch.relations).indexes.tolist()
        closest = (
            [part[:, :_SIMILAR_SHOWN].tolist() for part in around.closest(kind)] if -1 in indexes else []
        )
        resolved = []
        for position, (text, index) in enumerate(zip(typed, indexes, strict=True)):
            if index >= 0:
                resolved.append(ResolvedPhrase(text, texts[index]))
                continue
            pairs = zip(closest[0][position], closest[1][position], strict=True)
            similar = tuple(SimilarPhrase(texts[other], cosine) for other, cosine in pairs if other >= 0)
            resolved.append(ResolvedPhrase(text, None, similar))
        return resolved

    def _predictions(self, around: Neighbourhood, offered: list[list[Offer]]) -> list[list[Prediction]]:
        predictions: list[list[Prediction]] = [[] for _ in offered]
        flat = [(query, noun, score) for query, row in enumerate(offered) for noun, score in row]
        if not flat:
            return predictions
        batch, vocabulary = around.batch, self._snapshot.nouns
        queries, nouns = self._phrases.indexes([offer[:2] for offer in flat]).unbind(dim=1)
        confidences: list[float | None] = [None] * len(flat)
        if self.calibrator:
            scores = torch.tensor([offer[2] for offer in flat], device=nouns.device)
            confidences = self.calibrator.confidence(scores, around.familiarity[queries]).tolist()
        joined = around.known.joins(batch.nouns.indexes[queries], nouns).tolist()
        sides = batch.side.tolist()
        for (query, noun, score), confidence, is_joined, evidence in zip(
            flat, confidences, joined, self._evidence(around, queries, nouns), strict=True
        ):
            asked, answer = batch.nouns.texts[query], vocabulary.texts[noun]
            predictions[query].append(
                Prediction(
                    head=answer if sides[query] else asked,
                    relation=batch.relations.texts[query],
                    tail=asked if sides[query] else answer,
                    rank=len(predictions[query]) + 1,
                    score=math.exp(score),
                    confidence=confidence,
                    new_link=not is_joined,
                    aliases=self._aliases_of(noun),
                    evidence=tuple(evidence),
                )
            )
        return predictions

    def _evidence(
        self, around: Neighbourhood, queries: torch.Tensor, nouns: torch.Tensor
    ) -> list[list[Evidence]]:
        snapshot = self._snapshot
        texts, relations = snapshot.nouns.texts, snapshot.relations.texts
        owners, facts, similarities = (
            part.cpu().numpy() for part in supporting_facts(around, queries, nouns)
        )
        evidence: list[list[Evidence]] = [[] for _ in range(len(nouns))]
        columns = (owners, snapshot.fact_ids[facts], snapshot.facts[facts], similarities)
        for owner, fact_id, (head, relation, tail), similarity in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            evidence[owner].append(
                Evidence(fact_id, texts[head], relations[relation], texts[tail], similarity)
            )
        return evidence

    def _aliases_of(self, noun: int) -> tuple[str, ...]:
        members = self._members.get(self._phrases.cluster_list[noun])
        if not members:
            return ()
        position = members.index(self._snapshot.nouns.texts[noun])
        return (*members[:position], *members[position + 1 :])


def _is_telling(prediction: Prediction) -> bool:
    similarity = max((fact.similarity for fact in prediction.evidence), default=0)
    return similarity >= _TELLING_SIMILARITY or (prediction.confidence or 0) >= _TELLING_CONFIDENCE
