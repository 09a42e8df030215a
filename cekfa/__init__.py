"""Complete an open knowledge graph in PostgreSQL. Start with `cekfa.open()`."""

from typing import TYPE_CHECKING, Any

from cekfa.core.errors import CekfaError, DatabaseError, InputError, ModelError, NotFoundError, UsageError
from cekfa.core.progress import Progress

if TYPE_CHECKING:
    from cekfa.api.graph import Graph, open

__all__ = [
    "CekfaError",
    "DatabaseError",
    "Graph",
    "InputError",
    "ModelError",
    "NotFoundError",
    "Progress",
    "UsageError",
    "open",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that training from a snapshot needs no database package.
    if name in ("Graph", "open"):
        from cekfa.api import graph

        return getattr(graph, name)
    raise AttributeError(f"module 'cekfa' has no attribute {name!r}")
