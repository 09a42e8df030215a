"""Ragged lists as flat tensors."""

import torch
from torch import Tensor

from cekfa.learn.randomness import uniform


def spans(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Every position in these spans, and the span that each belongs to: (owners, positions)."""
    owners = torch.repeat_interleave(lengths)
    shifts = starts - (lengths.cumsum(0) - lengths)
    return owners, torch.arange(len(owners), device=owners.device) + shifts.take(owners)


class Groups:
    """Items grouped by a label in range(count). The label -1 asks for an empty group."""

    def __init__(self, labels: Tensor, count: int) -> None:
        self.sizes = torch.bincount(labels, minlength=count + 1)
        self._starts = self.sizes.cumsum(0) - self.sizes
        self._items = labels.argsort(stable=True)

    def members(self, labels: Tensor, limit: int | Tensor | None = None) -> tuple[Tensor, Tensor]:
        """(position in `labels`, item) for each member. A limit keeps each group's last items."""
        sizes = self.sizes[labels]
        lengths = sizes if limit is None else sizes.clamp(max=limit)
        owners, positions = spans(self._starts[labels] + sizes - lengths, lengths)
        return owners, self._items.take(positions)

    def padded(self, labels: Tensor, width: int) -> Tensor:
        """[labels, width]: the first members of each group, then -1."""
        if not len(self._items):
            return labels.new_full((len(labels), width), -1)
        offsets = torch.arange(width, device=labels.device)
        positions = (self._starts[labels, None] + offsets).clamp(max=len(self._items) - 1)
        return self._items[positions].masked_fill(offsets >= self.sizes[labels, None], -1)

    def another(self, labels: Tensor, items: Tensor) -> Tensor:
        """A random other member of each item's group, which must have one."""
        starts, others = self._starts[labels], self.sizes[labels] - 1
        drawn = self._items[starts + (uniform(len(labels), labels.device) * others).long()]
        return torch.where(drawn == items, self._items[starts + others], drawn)


def look_up(keys: Tensor, values: Tensor, wanted: Tensor, missing: float) -> Tensor:
    """The value of each wanted key. `keys` is sorted."""
    if not len(keys):
        return torch.full_like(wanted, missing, dtype=values.dtype)
    positions = torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)
    return values.take(positions).masked_fill_(keys.take(positions) != wanted, missing)


def sum_by_key(keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct keys in order, and the sum of each one's values."""
    distinct, positions = keys.unique(return_inverse=True)
    return distinct, sum_by(positions, values, len(distinct))


def sum_by(slots: Tensor, values: Tensor, count: int) -> Tensor:
    """[count, ...]: the sum of the values in each slot."""
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, slots, values)


def max_by(slots: Tensor, values: Tensor, count: int) -> Tensor:
    """[count, ...]: the largest value in each slot, and at least 0."""
    spread = slots.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    return values.new_zeros(count, *values.shape[1:]).scatter_reduce(0, spread, values, "amax")
