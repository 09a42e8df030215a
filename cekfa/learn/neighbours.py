"""Exact cosine similarity in memory."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_CELLS = 4_000_000


def batch_size(columns: int, device: torch.device) -> int:
    """How many rows of a dense matrix to hold at once."""
    cells = _CELLS * (16 if device.type == "cuda" else 1)
    return min(max(cells // max(columns, 1), 32), cells // 8192)


def unit_vectors(vectors: np.ndarray, device: torch.device) -> Tensor:
    floats = torch.tensor(vectors, device=device).float()
    return functional.normalize(floats, dim=1, out=floats)


def nearest_rows(queries: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Similarities and indexes [queries, at most count] of the nearest unit keys, nearest first."""
    chunks = queries.split(batch_size(len(keys), keys.device))
    best = [(chunk @ keys.T).topk(min(count, len(keys))) for chunk in chunks]
    return torch.cat([top.values for top in best]), torch.cat([top.indices for top in best])


def nearest(queries: np.ndarray, keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    cpu = torch.device("cpu")
    similarities, indexes = nearest_rows(unit_vectors(queries, cpu), unit_vectors(keys, cpu), count)
    return similarities.numpy(), indexes.numpy()


class Products:
    """Dot products of a batch of queries with the rows of a table, computed only as far as needed."""

    def __init__(self, queries: Tensor, table: Tensor) -> None:
        self.queries = queries
        self._table = table

    @cached_property
    def all(self) -> Tensor:
        return self.queries @ self._table.T

    def at(self, queries: Tensor, rows: Tensor) -> Tensor:
        # One query touches a small part of the table; a batch is cheaper as one matrix product.
        if len(self.queries) == 1:
            return self._table.index_select(0, rows) @ self.queries[0]
        return self.all.take(queries * len(self._table) + rows)
