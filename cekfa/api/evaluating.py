"""Measuring the active model on facts that it has not seen."""

import dataclasses
import os
from typing import TYPE_CHECKING

from cekfa.api.checks import check_has_facts
from cekfa.api.models import Managing
from cekfa.core.errors import ModelError, NotFoundError, UsageError
from cekfa.core.files import checked_output
from cekfa.core.quality import Evaluation
from cekfa.store.graphs import require_graph

if TYPE_CHECKING:
    import numpy as np

    from cekfa.core.snapshot import HeldOut, Snapshot
    from cekfa.learn.model import Model

_SPLITS = ("valid", "test")


class Evaluating(Managing):
    def evaluate(
        self,
        *,
        split: str | None = None,
        report: str | os.PathLike[str] | None = None,
        device: str | None = None,
    ) -> Evaluation:
        """Ranks a benchmark's split: by default `test`, or `valid` if that is the only one.

        On a graph with no supplied splits, returns the figures stored at training, whose split is "held-out".
        `report` names an HTML page to write.
        """
        if split not in (None, *_SPLITS):
            raise UsageError(f"There is no split {split!r}. Choose valid or test.")
        page = None if report is None else checked_output(report)
        if page:
            from cekfa.formats.report import write_report  # refuses now if its extra is not installed
        self.models.get()

        from cekfa.store.snapshots import supplied_splits

        _, model = self._load_model()
        with self._database.read() as connection:
            supplied = supplied_splits(connection, require_graph(connection, self.name).id)
        if supplied:
            split = split or min(supplied)
            if split not in supplied:
                raise NotFoundError(f"This graph has no {split} split. Pass --split {supplied[0]}.")
            evaluation, snapshot = self._evaluate_split(model, split, device)
        elif model.report.quality is None:
            raise ModelError(
                "The graph was too small to hold any facts out, so the model has no measured quality. "
                "Ingest more facts, then run `cekfa train`."
            )
        else:
            evaluation, snapshot = dataclasses.replace(model.report.quality, split="held-out"), None
        if page:
            snapshot = snapshot or self._snapshot(model.settings, splits=(), device=device)
            write_report(page, evaluation, model.report, snapshot, model.settings.text_space.name)
        return evaluation

    def _evaluate_split(
        self, model: "Model", split: str, device: str | None
    ) -> tuple[Evaluation, "Snapshot"]:
        from cekfa.learn.devices import choose_device
        from cekfa.learn.evaluation import evaluate
        from cekfa.learn.predictor import Predictor
        from cekfa.store.snapshots import read_held_out

        chosen, snapshots = choose_device(device), self._snapshots(device)
        snapshots.embed_new(model.settings, _SPLITS)
        with self._database.read() as connection:
            graph = require_graph(connection, self.name)
            snapshot = snapshots.read(connection, graph, model.settings, _SPLITS)
            held_out, in_training_file = read_held_out(connection, graph.id, snapshot, split)
        check_has_facts(snapshot)
        unseen = self._without_seen_facts(held_out, model, snapshot, in_training_file)
        predictor = Predictor(model, snapshot, embedder=self._embedder(device), device=chosen)
        return evaluate(predictor, unseen, self._progress), snapshot

    def _without_seen_facts(
        self, held_out: "HeldOut", model: "Model", snapshot: "Snapshot", in_training_file: "np.ndarray"
    ) -> "HeldOut":
        """Leaves out what the model learned or can read. A benchmark's own overlap stays, by its protocol."""
        import numpy as np

        known = set(map(tuple, snapshot.facts.tolist()))
        readable = np.array([tuple(fact) in known for fact in held_out.facts.tolist()])
        seen = (readable | model.learned(snapshot, held_out.facts)) & ~in_training_file
        if seen.all():
            raise ModelError(
                f"Every {held_out.split} fact was also ingested or accepted, so none is left to score. "
                "Undo that (see `cekfa ingests list`), then run `cekfa train`."
            )
        if seen.any():
            self._progress.note(
                f"Leaving out {seen.sum():,} of the {len(seen):,} {held_out.split} facts, which were also "
                "ingested or accepted. These figures do not compare with those of the whole split."
            )
        return dataclasses.replace(held_out, facts=held_out.facts[~seen])
