"""Training a model on the graph, and making it the active one."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cekfa.api.checks import check_has_facts, checked_output
from cekfa.api.clustering import Clustering
from cekfa.api.evaluating import Evaluating
from cekfa.core.errors import DatabaseError, UsageError
from cekfa.core.files import draft_of
from cekfa.core.models import Trained
from cekfa.core.presets import load_settings
from cekfa.core.progress import Progress
from cekfa.core.settings import Settings
from cekfa.store.graphs import GraphRow, require_graph
from cekfa.store.models import can_write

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
        settings. Under torchrun every process calls this, and only the first one uses the database.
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
        with join_processes():
            if not is_leader():
                job: Any = broadcast(None)
                return Trained(
                    **vars(self._learn(*job, device=device, resume=resume).report), is_leader=False
                )
            with self._turn_to_train() as (graph, checkpoints):
                previous = None
                if update and graph.active_model_id is not None:
                    chosen = config is not None or any(value is not None for value in options.values())
                    previous = self._model_to_update(settings if chosen else None)
                return self._lead(previous or settings, checkpoints, device=device, resume=resume)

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
        with self._turn_to_train() as (graph, checkpoints):
            if graph.active_model_id is None:  # or another command trained one while this one waited
                self._progress.note("This graph has no model yet, so one is trained first.")
                self._lead(load_settings(), checkpoints, device=None, resume=checkpoints.exists())

    def _lead(
        self, start: "Settings | Model", checkpoints: Path, *, device: str | None, resume: bool
    ) -> Trained:
        from cekfa.learn.processes import broadcast

        snapshot = self._training_snapshot(start if isinstance(start, Settings) else start.settings, device)
        if not resume:
            shutil.rmtree(checkpoints, ignore_errors=True)
        model = self._learn(
            *broadcast((start, snapshot)), device=device, resume=resume, checkpoints=checkpoints
        )
        stored, report = self._store_model(model, snapshot.revision), model.report
        del model, snapshot  # activation loads its own
        self._activate(stored.model_id, device)
        shutil.rmtree(checkpoints, ignore_errors=True)
        return Trained(**vars(report), model_id=stored.model_id)

    def _learn(
        self,
        start: "Settings | Model",
        snapshot: "Snapshot",
        *,
        device: str | None,
        resume: bool,
        checkpoints: Path | None = None,
    ) -> "Model":
        from cekfa.learn import training
        from cekfa.learn.devices import choose_device
        from cekfa.learn.processes import is_leader

        tools: dict[str, Any] = {
            "device": choose_device(device),
            "progress": self._progress if is_leader() else Progress(),
            "embedder": self._embedder(device),
        }
        if isinstance(start, Settings):
            return training.train(snapshot, start, checkpoints=checkpoints, resume=resume, **tools)
        return training.update(start, snapshot, **tools)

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

    @contextmanager
    def _turn_to_train(self) -> Iterator[tuple[GraphRow, Path]]:
        """Yields the graph and its folder of checkpoints, which one training uses at a time."""
        from filelock import FileLock, Timeout

        with self._database.read() as connection:
            graph = require_graph(connection, self.name)
            if not can_write(connection):
                raise DatabaseError(
                    "This role cannot store a model. Run `cekfa train` as the database's owner."
                )
        folder = self._home / "checkpoints"
        folder.mkdir(mode=0o700, exist_ok=True)
        lock = FileLock(folder / f"{graph.token}.lock")
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            self._progress.note("Waiting for another training of this graph to finish.")
            held = lock.acquire()
        with held:
            yield self._graph_row(), folder / str(graph.token)
