"""What every part of a Graph shares."""

import os
from pathlib import Path
from typing import Self

from cekfa.core.errors import UsageError
from cekfa.core.home import home_path, make_home
from cekfa.core.progress import Progress
from cekfa.store.cache import Cache
from cekfa.store.database import Database

DEFAULT_GRAPH = "default"
_MAX_NAME_LENGTH = 200


class GraphBase:
    def __init__(
        self, db: str | None = None, graph: str | None = None, progress: Progress | None = None
    ) -> None:
        self.name = _checked_name(
            (os.environ.get("CEKFA_GRAPH") or DEFAULT_GRAPH) if graph is None else graph
        )
        self._progress = progress or Progress()
        self._home_path = home_path()
        self._cache = Cache(self._home_path / "cache")
        url = (os.environ.get("CEKFA_DATABASE_URL") or None) if db is None else db
        self._database = Database(url, home=self._home_path, progress=self._progress)

    @property
    def _home(self) -> Path:
        return make_home(self._home_path)

    def close(self) -> None:
        """Closes the connections. The local server keeps running."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<cekfa.Graph {self.name!r}>"


def _checked_name(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > _MAX_NAME_LENGTH:
        raise UsageError(f"A graph's name is 1 to {_MAX_NAME_LENGTH} printable characters, such as 'news'.")
    return name
