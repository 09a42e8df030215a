"""Continuing from a model after facts have arrived, at a cost that follows their number."""

import copy
import dataclasses
import time

import numpy as np
import torch
from torch import Tensor, nn

from cekfa.core.progress import Progress
from cekfa.core.settings import Schedule, Settings
from cekfa.core.snapshot import Snapshot
from cekfa.learn.checkpoints import Checkpoints
from cekfa.learn.fitting import Fitting, Run
from cekfa.learn.known import Known, Phrases
from cekfa.learn.lexicon import Lexicon, table_rows
from cekfa.learn.model import Model
from cekfa.learn.objectives import EncoderObjective, fit_encoders

_CARRIED_OVER = "The re-ranker, the calibration and the quality figures are those of the last full training."


def update(previous: Model, snapshot: Snapshot, *, device: torch.device, progress: Progress) -> Model:
    """The encoders learn the new facts, mixed with a sample of the old ones."""
    started, settings, lexicon = time.monotonic(), previous.settings, Lexicon.of(snapshot)
    run = Run(settings.seed, device, progress, Checkpoints(None, "", resume=False, progress=progress))
    phrases = Phrases(snapshot, settings, device)
    known, rows = Known(phrases), lexicon.rows(phrases)
    is_new = torch.from_numpy(~previous.learned(snapshot, snapshot.facts)).to(device).repeat_interleave(2)
    noun_rows = phrases.indexes([0, *table_rows(previous.lexicon.nouns, lexicon.nouns)])
    relation_rows = phrases.indexes([0, *table_rows(previous.lexicon.relations, lexicon.relations)])
    stages = copy.deepcopy(previous.stages).to(device)
    fittings = []
    with torch.random.fork_rng(devices=[]):
        for number, encoder in enumerate(stages.encoders, start=1):
            encoder.noun_table = _with_rows(encoder.noun_table, noun_rows)
            if encoder.relation_table is not None:
                both_sides = torch.stack([2 * relation_rows, 2 * relation_rows + 1], dim=1).flatten()
                encoder.relation_table = _with_rows(encoder.relation_table, both_sides)
            if is_new.any():
                stage = f"encoder {number} of {len(stages.encoders)}"
                objective = EncoderObjective(encoder, rows, known, _examples(is_new, settings, run, stage))
                schedule = _schedule(settings.encoder.schedule, len(objective) / len(known.edges))
                fittings.append(Fitting(objective, len(objective), schedule, run, stage=stage, shared=True))
        if fittings:
            fit_encoders(fittings, settings, run)
    report = dataclasses.replace(
        previous.report,
        facts=len(snapshot.facts),
        seconds=time.monotonic() - started,
        device=device.type,
        notices=tuple(dict.fromkeys([*previous.report.notices, _CARRIED_OVER])),
    )
    # The weights still hold the facts that have left the graph.
    lexicon = dataclasses.replace(lexicon, facts=np.union1d(lexicon.facts, previous.lexicon.facts))
    return Model(settings, lexicon, stages.cpu().eval(), previous.calibrator, report)


def _schedule(full: Schedule, epochs: float) -> Schedule:
    """A new optimiser's first steps shake every weight. A run too short to mend that gets lower rates."""
    share = min(epochs, 1)
    return dataclasses.replace(
        full,
        epochs=1,
        min_steps=full.min_steps // 4,
        learning_rate=share * full.learning_rate,
        table_learning_rate=share * full.table_learning_rate,
        decay="linear",
        validate_every=0,
    )


def _with_rows(table: nn.Embedding, rows: Tensor) -> nn.Embedding:
    return nn.Embedding.from_pretrained(table.weight.detach()[rows], freeze=False, sparse=True)


def _examples(is_new: Tensor, settings: Settings, run: Run, stage: str) -> Tensor:
    new, old = is_new.nonzero()[:, 0], (~is_new).nonzero()[:, 0]
    passes = settings.update_passes
    wanted = passes * min(settings.update_replay * len(new), len(old))
    replayed = old[run.shuffled(len(old), stage, len(old))].repeat(passes)[:wanted]
    return torch.cat([new.repeat(passes), replayed])
