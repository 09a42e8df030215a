"""The results of looking after the database."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Upgrade:
    previous: str | None  # the schema's revision before, or None if the database was empty
    current: str


@dataclass(frozen=True)
class Backup:
    path: Path
    size: int
    graphs: tuple[str, ...]
