"""Saved progress, from which a killed training continues."""

import pickle
import time
from pathlib import Path
from typing import Any

import torch

from cekfa.core.progress import Progress
from cekfa.learn.processes import is_leader

_SECONDS_APART = 60
_SECONDS_APART_AT_STAGE_END = 5


class Checkpoints:
    """One file for each stage, named for the run's facts and settings so that no other run reads it."""

    def __init__(self, folder: Path | None, fingerprint: str, *, resume: bool, progress: Progress) -> None:
        self._folder = folder if is_leader() else None
        self._fingerprint = fingerprint
        self._resume = resume
        self._progress = progress
        self._saved_at: dict[str, float] = {}
        if resume and self._folder:
            found = any(self._folder.glob(f"{fingerprint}-*.pt"))
            progress.note(
                "Continuing from the last checkpoint."
                if found
                else "No checkpoint matches these facts and settings, so training starts from the beginning."
            )

    def due(self, stage: str, *, stage_ends: bool) -> bool:
        wait = _SECONDS_APART_AT_STAGE_END if stage_ends else _SECONDS_APART
        now = time.monotonic()
        return self._folder is not None and now - self._saved_at.setdefault(stage, now) >= wait

    def save(self, stage: str, contents: dict[str, Any]) -> None:
        path = self._path(stage)
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        partial = path.with_suffix(".partial")
        try:
            torch.save(contents, partial)
            partial.replace(path)
        except (OSError, RuntimeError) as error:
            partial.unlink(missing_ok=True)
            self._progress.note(f"Training goes on without a checkpoint, which could not be saved: {error}")
        self._saved_at[stage] = time.monotonic()

    def load(self, stage: str) -> dict[str, Any] | None:
        if not (self._resume and self._folder and self._path(stage).exists()):
            return None
        try:
            return torch.load(self._path(stage), map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            self._progress.note(f"The checkpoint for {stage} is damaged, so that stage starts again.")
            return None

    def _path(self, stage: str) -> Path:
        assert self._folder is not None
        return self._folder / f"{self._fingerprint}-{stage.replace(' ', '-')}.pt"
