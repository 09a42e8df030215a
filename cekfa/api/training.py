"""Training a model on the graph, and making it the active one."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cekfa.api.checks import check_has_facts
from cekfa.api.clustering import Clustering
from cekfa.api.evaluating import Evaluating
from cekfa.api.unfinished import Unfinished
from cekfa.core.errors import DatabaseError, UsageError
from cekfa.core.files import checked_output, draft_of
from cekfa.core.models import Trained
from cekfa.core.presets import load_settings
from cekfa.core.progress import Progress
from cekfa.core.settings import Settings
from cekfa.store.database import can_write
from cekfa.store.graphs import GraphRow, require_graph

if TYPE_CHECKING:
    from cekfa.core.snapshot import Snapshot
    from cekfa.learn.model import Model

Config = Path | Mapping[str, Any]


class Training(Clustering, Evaluating):
    def train(
        self,
        *,
        preset: str | None = None,
        scorer: str | None = None,
        reranker: str | None = None,
        seed: int | None = None,
        config: Config | None = None,
        device: str | None = None,
        resume: bool = False,
        update: bool = False,
    ) -> Trained:
        """Embeds and canonicalizes what is new, trains, and activates the model.

        `config` is a TOML file or a mapping of settings. `update` continues from the active model, with its
        settings, or trains in full if facts that it learned are gone. `resume` with no other option continues
        the last interrupted training. Under torchrun every process calls this, and only the first one uses
        the database.
        """
        options: dict[str, Any] = {"preset": preset, "scorer": scorer, "reranker": reranker, "seed": seed}
        settings = load_settings(config=config, **options)
        if update and resume:
            raise UsageError(
                "--resume continues a full training. An interrupted --update is simply run again."
            )

        from cekfa.learn.devices import choose_device
        from cekfa.learn.processes import broadcast, is_leader, join_processes

        choose_device(device)
        chosen = config is not None or any(value is not None for value in options.values())
        with join_processes():
            if not is_leader():
                job: Any = broadcast(None)
                model = self._learn(*job, device=device, resume=resume, checkpoints=None)
                return Trained(**vars(model.report), is_leader=False)
            unfinished = self._unfinished()
            with unfinished.turn(self._progress):
                if update and self._graph_row().active_model_id is not None:
                    return self._lead(self._model_to_update(settings if chosen else None), device=device)
                if resume and not chosen:
                    settings = unfinished.latest_settings() or settings
                with unfinished.run(settings, resume=resume) as checkpoints:
                    return self._lead(settings, device=device, resume=resume, checkpoints=checkpoints)

    def export_snapshot(
        self, path: str | os.PathLike[str], *, preset: str | None = None, config: Config | None = None
    ) -> None:
        """Writes all that training with these settings reads, for `train --snapshot` on another machine."""
        from cekfa.core.snapshot_file import snapshot_to_bytes

        target = checked_output(path)
        snapshot = self._training_snapshot(load_settings(preset=preset, config=config), None)
        with draft_of(target) as draft:
            draft.write_bytes(snapshot_to_bytes(snapshot))

    def _train_if_needed(self) -> None:
        if self._graph_row().active_model_id is not None:
            return
        unfinished, settings = self._unfinished(), load_settings()
        with unfinished.turn(self._progress):
            if self._graph_row().active_model_id is None:  # or another command trained one meanwhile
                self._progress.note("This graph has no model yet, so one is trained first.")
                resume = unfinished.folder(settings).exists()
                with unfinished.run(settings, resume=resume) as checkpoints:
                    self._lead(settings, device=None, resume=resume, checkpoints=checkpoints)

    def _lead(
        self,
        start: "Settings | Model",
        *,
        device: str | None,
        resume: bool = False,
        checkpoints: Path | None = None,
    ) -> Trained:
        from cekfa.learn.processes import broadcast

        snapshot = self._training_snapshot(start if isinstance(start, Settings) else start.settings, device)
        with ExitStack() as stack:
            if not isinstance(start, Settings) and _has_lost_facts(start, snapshot):
                self._progress.note(
                    "Facts that the model learned have been removed, and an update cannot unlearn them. "
                    "Training in full, with the same settings."
                )
                start = start.settings
                checkpoints = stack.enter_context(self._unfinished().run(start, resume=False))
            job = broadcast((start, snapshot))
            model = self._learn(*job, device=device, resume=resume, checkpoints=checkpoints)
            stored, report = self._store_model(model, snapshot.revision), model.report
        del job, model, snapshot  # activation loads its own
        self._activate(stored.model_id, device)
        return Trained(**vars(report), model_id=stored.model_id)

    def _learn(
        self,
        start: "Settings | Model",
        snapshot: "Snapshot",
        *,
        device: str | None,
        resume: bool,
        checkpoints: Path | None,
    ) -> "Model":
        from cekfa.learn.devices import choose_device
        from cekfa.learn.processes import is_leader
        from cekfa.learn.training import train
        from cekfa.learn.updating import update

        chosen, progress = choose_device(device), self._progress if is_leader() else Progress()
        if not isinstance(start, Settings):
            return update(start, snapshot, device=chosen, progress=progress)
        embedder = self._embedder(device)
        return train(
            snapshot,
            start,
            device=chosen,
            progress=progress,
            embedder=embedder,
            checkpoints=checkpoints,
            resume=resume,
        )

    def _training_snapshot(self, settings: Settings, device: str | None) -> "Snapshot":
        self._canonicalize_new(device)
        snapshot = self._snapshot(settings, device=device)
        check_has_facts(snapshot)
        return snapshot

    def _model_to_update(self, wanted: Settings | None) -> "Model":
        stored, model = self._load_model()
        if wanted not in (None, model.settings):
            raise UsageError(
                f"--update keeps the settings of model {stored.model_id}. "
                "Leave out the other options, or train without --update."
            )
        return model

    def _graph_row(self) -> GraphRow:
        with self._database.read() as connection:
            return require_graph(connection, self.name)

    def _unfinished(self) -> Unfinished:
        with self._database.read() as connection:
            graph = require_graph(connection, self.name)
            if not can_write(connection):
                raise DatabaseError(
                    "This role cannot store a model. Run `cekfa train` as the database's owner."
                )
        return Unfinished(self._home, str(graph.token))


def _has_lost_facts(model: "Model", snapshot: "Snapshot") -> bool:
    return int(model.learned(snapshot, snapshot.facts).sum()) < len(model.lexicon.facts)
