"""A graph's unfinished trainings on this machine: a folder of checkpoints for each choice of settings."""

import dataclasses
import hashlib
import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cekfa.core.errors import UsageError
from cekfa.core.presets import apply
from cekfa.core.progress import Progress
from cekfa.core.settings import Settings

_SETTINGS = "settings.json"
_MAX_IDLE_SECONDS = 30 * 24 * 3600


class Unfinished:
    def __init__(self, home: Path, graph_token: str) -> None:
        self._root = home / "checkpoints"
        self._token = graph_token
        self._lock_file = self._root / f"{graph_token}.lock"

    @contextmanager
    def turn(self, progress: Progress) -> Iterator[None]:
        """One training of the graph at a time."""
        from filelock import FileLock, Timeout

        self._root.mkdir(mode=0o700, exist_ok=True)
        lock = FileLock(self._lock_file)
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            progress.note("Waiting for another training of this graph to finish.")
            held = lock.acquire()
        with held:
            yield

    def discard(self) -> None:
        """For a deleted graph. A training that is still running keeps its folder."""
        from filelock import FileLock, Timeout

        if folders := list(self._root.glob(f"{self._token}-*/")):
            with suppress(Timeout, OSError), FileLock(self._lock_file, blocking=False):
                for folder in folders:
                    shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            self._lock_file.unlink()

    def latest_settings(self) -> Settings | None:
        for path in sorted(
            self._root.glob(f"{self._token}-*/{_SETTINGS}"), key=lambda path: -path.stat().st_mtime
        ):
            with suppress(ValueError, UsageError):
                return apply(Settings(), json.loads(path.read_text()))
        return None

    def folder(self, settings: Settings) -> Path:
        return self._root / f"{self._token}-{hashlib.sha256(_as_json(settings).encode()).hexdigest()[:16]}"

    @contextmanager
    def run(self, settings: Settings, *, resume: bool) -> Iterator[Path]:
        """Yields the run's folder, which goes once the block succeeds. Other settings keep theirs."""
        folder = self.folder(settings)
        if not resume:
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        (folder / _SETTINGS).write_text(_as_json(settings))
        yield folder
        shutil.rmtree(folder, ignore_errors=True)
        for other in self._root.glob("*/"):
            with suppress(OSError):
                if time.time() - other.stat().st_mtime > _MAX_IDLE_SECONDS:
                    shutil.rmtree(other)


def _as_json(settings: Settings) -> str:
    return json.dumps(dataclasses.asdict(settings))
