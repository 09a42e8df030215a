"""Local copies of models and snapshots, which spare each command a long read from the database."""

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

from cekfa.core.errors import InputError
from cekfa.core.files import draft_of

_MAX_BYTES = 2 * 2**30
_MAX_IDLE_SECONDS = 30 * 24 * 3600
_ALWAYS_KEPT = 2  # a model and its snapshot, however large


class Cache:
    """One file for each slot, holding one version. A missing, damaged or unwritable file is a miss."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, slot: str, version: str = "") -> bytes | None:
        path = self._folder / slot
        try:
            with path.open("rb", buffering=0) as file:
                label = f"{version}\n".encode()
                if file.read(len(label)) != label:
                    return None
                checksum, data = file.read(4), file.read()
            os.utime(path)
        except OSError:
            return None
        return data if checksum == _checksum(data) else None

    def put(self, slot: str, data: bytes, version: str = "") -> None:
        with suppress(OSError, InputError):
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with draft_of(self._folder / slot) as draft, draft.open("wb") as file:
                draft.chmod(0o600)
                file.writelines([f"{version}\n".encode(), _checksum(data), data])
            self._prune()

    def drop(self, slot: str) -> None:
        with suppress(OSError):
            (self._folder / slot).unlink()

    def _prune(self) -> None:
        entries = sorted(
            ((path.stat(), path) for path in self._folder.iterdir()), key=lambda e: -e[0].st_mtime
        )
        total = 0
        for place, (status, path) in enumerate(entries):
            total += status.st_size
            idle = time.time() - status.st_mtime
            if place >= _ALWAYS_KEPT and (total > _MAX_BYTES or idle > _MAX_IDLE_SECONDS):
                path.unlink(missing_ok=True)


def snapshot_slot(graph_token: object) -> str:
    return f"snapshot-{graph_token}"


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)
