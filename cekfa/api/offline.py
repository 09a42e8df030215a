"""Training from a snapshot file, on a machine with no database and none of its packages."""

import os
import shutil
from pathlib import Path
from typing import Any

from cekfa.api.checks import check_has_facts
from cekfa.api.vectors import from_text_model, with_vectors
from cekfa.core.errors import UsageError
from cekfa.core.files import checked_output, draft_of
from cekfa.core.models import Trained
from cekfa.core.progress import Progress
from cekfa.core.settings import Settings
from cekfa.core.snapshot_file import load_snapshot
from cekfa.learn.devices import choose_device
from cekfa.learn.processes import broadcast, is_leader, join_processes
from cekfa.learn.text import Embedder
from cekfa.learn.training import train


def train_snapshot(
    snapshot: str | os.PathLike[str],
    output: str | os.PathLike[str],
    settings: Settings,
    *,
    device: str | None = None,
    resume: bool = False,
    progress: Progress | None = None,
) -> Trained:
    """Writes a model for `models import`. Checkpoints lie beside it, so they travel with the files."""
    chosen = choose_device(device)
    embedder = Embedder(chosen)
    checkpoints = Path(f"{os.fspath(output)}.checkpoints")
    with join_processes():
        if not is_leader():
            shared: Any = broadcast(None)
            model = train(
                shared,
                settings,
                device=chosen,
                progress=Progress(),
                embedder=embedder,
                checkpoints=None,
                resume=resume,
            )
            return Trained(**vars(model.report), is_leader=False)
        progress = progress or Progress()
        target, graph = checked_output(output), load_snapshot(Path(snapshot))
        if target.exists() and target.samefile(snapshot):
            raise UsageError("--output would overwrite the snapshot. Give the model a file of its own.")
        check_has_facts(graph)
        # A snapshot that was exported for other settings lacks some of these vectors.
        graph = broadcast(with_vectors(graph, settings, [from_text_model(lambda: embedder, progress)]))
        model = train(
            graph,
            settings,
            device=chosen,
            progress=progress,
            embedder=embedder,
            checkpoints=checkpoints,
            resume=resume,
        )
    with draft_of(target) as draft:
        draft.write_bytes(model.to_bytes())
    shutil.rmtree(checkpoints, ignore_errors=True)
    return Trained(**vars(model.report))
