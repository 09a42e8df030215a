"""Exact cosine similarity in memory."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_CELLS = 4_000_000
_FEWEST_ROWS = 128  # with fewer, a matrix product waits for memory
_ROWS_READ_WHOLE = 50_000  # a batch touches so much of such a table that picking rows saves nothing
_BLOCK = 16


def batch_size(columns: int, device: torch.device) -> int:
    """How many rows of a dense matrix to hold at once."""
    cells = _CELLS * (16 if device.type == "cuda" else 1)
    return min(max(cells // max(columns, 1), _FEWEST_ROWS), cells // 8192)


def unit_vectors(vectors: np.ndarray, device: torch.device) -> Tensor:
    floats = torch.tensor(vectors, device=device).float()
    return functional.normalize(floats, dim=1, out=floats)


def largest(matrix: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each row's `topk`, sooner: the largest values lie in the blocks with the largest maxima."""
    blocks = matrix.shape[1] // _BLOCK
    if blocks < 4 * count:
        return matrix.topk(min(count, matrix.shape[1]))
    columns = torch.arange(matrix.shape[1], device=matrix.device)
    whole = blocks * _BLOCK
    best = matrix[:, :whole].unflatten(1, (_BLOCK, blocks)).amax(dim=1).topk(count, sorted=False).indices
    members = (best[:, None] + columns[:whole:blocks, None]).flatten(1)
    members = torch.cat([members, columns[whole:].expand(len(matrix), -1)], dim=1)
    values, places = matrix.gather(1, members).topk(count)
    return values, members.gather(1, places)


def nearest_rows(queries: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Similarities and indexes [queries, at most count] of the nearest unit keys, nearest first."""
    chunks = queries.split(batch_size(len(keys), keys.device))
    values, indexes = zip(*(largest(chunk @ keys.T, count) for chunk in chunks), strict=True)
    return torch.cat(values), torch.cat(indexes)


def nearest(queries: np.ndarray, keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    cpu = torch.device("cpu")
    similarities, indexes = nearest_rows(unit_vectors(queries, cpu), unit_vectors(keys, cpu), count)
    return similarities.numpy(), indexes.numpy()


class Products:
    """Dot products of a batch of queries with the rows of a table, computed only as far as needed."""

    def __init__(self, queries: Tensor, table: Tensor) -> None:
        self.queries = queries
        self._table = table
        self._all: Tensor | None = None

    def all(self) -> Tensor:
        if self._all is None:  # on Python 3.11 a cached_property would make threads take turns
            self._all = self.queries @ self._table.T
        return self._all

    def at(self, queries: Tensor, rows: Tensor) -> Tensor:
        if len(self.queries) == 1:
            return self._table.index_select(0, rows) @ self.queries[0]
        if self._all is not None or len(self._table) <= _ROWS_READ_WHOLE:
            return self.all().take(queries * len(self._table) + rows)
        is_wanted = rows.new_zeros(len(self._table)).index_fill_(0, rows, 1)
        wanted = self._table.index_select(0, is_wanted.nonzero()[:, 0])
        return (self.queries @ wanted.T).take(queries * len(wanted) + is_wanted.cumsum(0).take(rows) - 1)
