"""A snapshot to a model: encoders, then the re-ranker, then quality and calibration."""

import dataclasses
import hashlib
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from cekfa.core.progress import Progress
from cekfa.core.quality import Evaluation, TrainingReport
from cekfa.core.settings import Schedule, Settings
from cekfa.core.snapshot import Snapshot
from cekfa.learn import calibration, evidence
from cekfa.learn.calibration import Calibrator
from cekfa.learn.checkpoints import Checkpoints
from cekfa.learn.cross_training import train_cross_encoder
from cekfa.learn.edges import Edges
from cekfa.learn.encoder import Encoder
from cekfa.learn.evaluation import Outcomes, encoder_mrr, measure, summarise
from cekfa.learn.evidence import EvidenceNetwork, Lesson, train_evidence
from cekfa.learn.fitting import Fitting, Run
from cekfa.learn.folds import Fold, make_folds, sample, supplied_validation
from cekfa.learn.known import Known, Phrases
from cekfa.learn.lexicon import Lexicon
from cekfa.learn.model import Model
from cekfa.learn.neighbourhood import Neighbourhood
from cekfa.learn.objectives import EncoderObjective, fit_encoders
from cekfa.learn.paraphrases import Paraphrases, train_paraphrases
from cekfa.learn.processes import is_leader
from cekfa.learn.ranker import Ranker, Reranker, Stages
from cekfa.learn.text import Embedder


def train(
    snapshot: Snapshot,
    settings: Settings,
    *,
    device: torch.device,
    progress: Progress,
    embedder: Embedder,
    checkpoints: Path | None = None,
    resume: bool = False,
) -> Model:
    """Under torchrun every process calls this, and the leader's model is the whole one."""
    lexicon = Lexicon.of(snapshot)
    # A validation fact that the graph also holds would flatter the quality and mislead the calibration.
    snapshot = dataclasses.replace(snapshot, valid=snapshot.valid[~lexicon.holds(snapshot, snapshot.valid)])
    saved = Checkpoints(
        checkpoints, _fingerprint(snapshot, lexicon, settings), resume=resume, progress=progress
    )
    run = Run(settings.seed, device, progress, saved)
    with torch.random.fork_rng(devices=[]):
        return _Training(Phrases(snapshot, settings, device), lexicon, run, embedder).model()


class _Training:
    def __init__(self, phrases: Phrases, lexicon: Lexicon, run: Run, embedder: Embedder) -> None:
        self._started = time.monotonic()
        self._phrases = phrases
        self._settings = phrases.settings
        self._lexicon = lexicon
        self._run = run
        self._embedder = embedder
        self._rows = lexicon.rows(phrases)
        self._everything = Known(phrases)
        self._supplied = supplied_validation(phrases, run)
        self._folds = make_folds(phrases, run)
        self._notices: list[str] = []

    def model(self) -> Model:
        folds, run = self._folds, self._run
        # Two folds or more have between them learned every fact, and their average beats any one encoder.
        total = len(folds) + (len(folds) < 2)
        encoders = self._encoders([(fold.known, self._validation(fold)) for fold in folds], 1, total)
        averaged = encoders
        if len(folds) < 2:
            averaged = self._encoders([(self._everything, self._supplied)], total, total)
        *paraphrases, final_paraphrases = self._paraphrases(
            [*(fold.known for fold in folds), self._everything]
        )
        by_fold = [Stages([encoder], own, None) for encoder, own in zip(encoders, paraphrases, strict=True)]
        final = Stages(averaged, final_paraphrases, None)
        reranker = self._reranker(by_fold, final)
        for stages in (*by_fold, final):
            stages.reranker = reranker
        calibrator, quality = self._check(by_fold, final) if is_leader() else (None, None)
        seconds = time.monotonic() - self._started
        facts = len(self._phrases.snapshot.facts)
        report = TrainingReport(
            facts, seconds, run.device.type, quality, tuple(run.history), tuple(self._notices)
        )
        return Model(self._settings, self._lexicon, final.cpu().eval(), calibrator, report)

    def _validation(self, fold: Fold) -> Edges:
        held = self._supplied if len(self._supplied) else fold.lesson
        return sample(held, self._settings.max_validation_queries, self._run)

    def _ranker(self, stages: Stages, known: Known) -> Ranker:
        return Ranker(stages, self._rows, known, self._embedder)

    def _encoders(self, plans: Sequence[tuple[Known, Edges]], first: int, total: int) -> list[Encoder]:
        """One for each plan, which is the facts to learn and the queries to validate on."""
        encoders, fittings = [], []
        for number, (known, validation) in enumerate(plans, start=first):
            stage = f"encoder {number} of {total}"
            encoder = self._untrained_encoder(stage)
            objective = EncoderObjective(encoder, self._rows, known)
            validate = partial(self._encoder_mrr, encoder, known, validation) if len(validation) else None
            schedule = self._settings.encoder.schedule if validate else self._schedule_without_validation()
            encoders.append(encoder)
            fittings.append(
                Fitting(
                    objective,
                    len(objective),
                    schedule,
                    self._run,
                    stage=stage,
                    validate=validate,
                    shared=True,
                )
            )
        if fittings:
            fit_encoders(fittings, self._settings, self._run)
        return encoders

    def _untrained_encoder(self, stage: str) -> Encoder:
        settings, lexicon = self._settings, self._lexicon
        torch.manual_seed(self._run.seed_for(stage))
        text_width = self._phrases.noun_vectors[settings.initial_space()].shape[1]
        encoder = Encoder(
            settings, text_width=text_width, nouns=len(lexicon.nouns), relations=len(lexicon.relations)
        )
        encoder.to(self._run.device).initialise(self._phrases)
        return encoder

    def _encoder_mrr(self, encoder: Encoder, known: Known, validation: Edges) -> float:
        return encoder_mrr(self._ranker(Stages([encoder], None, None), known), validation)

    def _schedule_without_validation(self) -> Schedule:
        """As many epochs as were best for the encoder that had facts held out."""
        schedule = self._settings.encoder.schedule
        validated = [epoch for epoch in self._run.history if epoch.valid_mrr is not None]
        if not validated:
            return schedule
        return dataclasses.replace(
            schedule, epochs=max(validated, key=lambda epoch: epoch.valid_mrr or 0).epoch
        )

    def _paraphrases(self, knowns: Sequence[Known]) -> Sequence[Paraphrases | None]:
        if self._settings.reranker != "evidence" or not is_leader():
            return [None] * len(knowns)
        return train_paraphrases(knowns, self._run)

    def _reranker(self, by_fold: list[Stages], final: Stages) -> Reranker:
        if self._settings.reranker == "evidence" and is_leader():
            return self._evidence(by_fold)
        if self._settings.reranker != "cross-encoder":
            return None
        if self._folds:
            fold = self._folds[0]
            return train_cross_encoder(
                self._ranker(by_fold[0], fold.known), self._validation(fold), self._run
            )
        return train_cross_encoder(self._ranker(final, self._everything), self._supplied, self._run)

    def _evidence(self, by_fold: list[Stages]) -> EvidenceNetwork | None:
        # An answer with no other fact is never a candidate, so it has nothing to teach.
        answerable = [fold.lesson[fold.known.degree[fold.lesson.target] > 0] for fold in self._folds]
        total = sum(map(len, answerable))
        if total < evidence.FEWEST_QUERIES:
            self._notices.append(
                "The graph is too small to fit the re-ranker: the encoder and known facts rank alone."
            )
            return None
        lessons: list[Lesson] = []
        with self._run.progress.task("Gathering evidence", total) as advance:
            for fold, stages, queries in zip(self._folds, by_fold, answerable, strict=True):
                ranker = self._ranker(stages, fold.known)
                lessons += ranker.over_batches(partial(_lesson, ranker), queries, advance)
        return train_evidence(lessons, self._settings.evidence, self._run)

    def _check(self, by_fold: list[Stages], final: Stages) -> tuple[Calibrator | None, Evaluation | None]:
        checks = [(stages, fold.known, fold.check) for stages, fold in zip(by_fold, self._folds, strict=True)]
        if len(self._supplied):
            checks = [(final, self._everything, self._supplied)]
        if not checks:
            self._notices.append(
                "The graph is too small to hold facts out, so quality and confidence are unknown."
            )
            return None, None
        with self._run.progress.task(
            "Ranking held-out facts", sum(len(check[2]) for check in checks)
        ) as advance:
            parts = [
                measure(self._ranker(stages, known), edges, self._phrases.clusters, edges, advance)
                for stages, known, edges in checks
            ]
        outcomes = Outcomes.joined(parts)
        calibrator = None
        if len(outcomes.rank) >= calibration.FEWEST_QUERIES:
            calibrator = Calibrator.fit(outcomes.top_score, outcomes.top_is_right)
        else:
            self._notices.append("The graph is too small to calibrate, so predictions have no confidence.")
        return calibrator, summarise(outcomes, "valid" if len(self._supplied) else "held-out", calibrator)


def _lesson(ranker: Ranker, edges: Edges) -> Lesson:
    around = Neighbourhood(ranker.known, ranker.phrases.batch(edges))
    shortlist = ranker.shortlist(around.batch, around)
    is_answer = shortlist.answers(ranker.phrases, edges.target)
    return Lesson(shortlist.prior, ranker.features(around, shortlist).half(), is_answer)


def _fingerprint(snapshot: Snapshot, lexicon: Lexicon, settings: Settings) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for part in (lexicon.facts, snapshot.facts, snapshot.valid, snapshot.nouns.clusters):
        digest.update(np.ascontiguousarray(part).tobytes())
    return digest.hexdigest()[:16]
