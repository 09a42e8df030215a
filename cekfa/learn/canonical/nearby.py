"""Approximate nearest neighbours among the rows of one matrix, in time that grows with n log n."""

from collections.abc import Iterator

import numpy as np

_LEAF = 256
_TREES = 4


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    rows = vectors.astype(np.float32)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return rows


def near_rows(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The dot products and indexes [rows, count] of each row's nearest others, padded with 0 and -1.

    Each of a few random trees halves the rows until a leaf is small enough to compare exactly. Rows that
    fit in one leaf are searched exactly.
    """
    random = np.random.default_rng(0)
    similarities = np.zeros((len(vectors), count), np.float32)
    indexes = np.full((len(vectors), count), -1)
    for _ in range(_TREES if len(vectors) > _LEAF else 1):
        for leaf in _leaves(vectors, random):
            block = vectors[leaf]
            products = block @ block.T
            np.fill_diagonal(products, -1)
            # Neighbours that an earlier tree found must not be counted twice.
            places = np.minimum(np.searchsorted(leaf, indexes[leaf]), len(leaf) - 1)
            rows, columns = np.nonzero(leaf[places] == indexes[leaf])
            products[rows, places[rows, columns]] = -1
            products = np.hstack([similarities[leaf], products])
            others = np.hstack([indexes[leaf], np.broadcast_to(leaf, (len(leaf), len(leaf)))])
            best = np.argpartition(products, -count)[:, -count:]
            similarities[leaf] = np.take_along_axis(products, best, axis=1)
            indexes[leaf] = np.take_along_axis(others, best, axis=1)
    return similarities, indexes


def near_pairs(vectors: np.ndarray, *, count: int, floor: float) -> list[tuple[int, int]]:
    """Each row with those of its nearest that reach `floor`, as sorted pairs (low index, high index)."""
    similarities, indexes = near_rows(vectors, count)
    rows, columns = np.nonzero(similarities >= floor)
    others = indexes[rows, columns]
    codes = np.unique(np.minimum(rows, others) * len(vectors) + np.maximum(rows, others))
    return [divmod(code, len(vectors)) for code in codes.tolist()]


def _leaves(vectors: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Sorted indexes."""
    waiting = [np.arange(len(vectors))] if len(vectors) else []
    while waiting:
        rows = waiting.pop()
        if len(rows) <= _LEAF:
            yield np.sort(rows)
        else:
            order = np.argsort(vectors[rows] @ _widest_direction(vectors, rows, random), kind="stable")
            waiting += np.array_split(rows[order], 2)


def _widest_direction(vectors: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Roughly the first principal axis of a sample, along which few neighbours are cut apart."""
    sample = vectors[random.choice(rows, 64, replace=False)]
    sample -= sample.mean(axis=0)
    direction = sample[0]
    for _ in range(2):
        direction = sample.T @ (sample @ direction)
    return direction
