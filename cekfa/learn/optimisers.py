"""Stepping a model's dense weights and its sparse tables together."""

from typing import Any

import torch
from torch import Tensor, nn

from cekfa.core.settings import Schedule
from cekfa.learn.devices import half_precision


def sparse_tables(module: nn.Module) -> list[nn.Embedding]:
    return [part for part in module.modules() if isinstance(part, nn.Embedding) and part.sparse]


class Optimisers:
    """AdamW for dense weights. A phrase's row moves only in the steps that read it."""

    def __init__(self, module: nn.Module, schedule: Schedule, device: torch.device) -> None:
        self._schedule = schedule
        self._tables = [table.weight for table in sparse_tables(module)]
        self._parameters = list(module.parameters())
        dense = [weight for weight in self._parameters if all(weight is not table for table in self._tables)]
        self._rates: dict[torch.optim.Optimizer, float] = {}
        if dense:
            adam = torch.optim.AdamW(dense, weight_decay=schedule.weight_decay, fused=True)
            self._rates[adam] = schedule.learning_rate
        if self._tables:
            self._rates[torch.optim.SparseAdam(self._tables)] = schedule.table_learning_rate
        self._scaler = torch.GradScaler(device.type, enabled=half_precision(device) == torch.float16)

    def step(self, loss: Tensor, rate: float) -> None:
        self._scaler.scale(loss).backward()
        for table in self._tables:
            if table.grad is not None:
                table.grad = table.grad.coalesce() if table.grad.is_sparse else table.grad.to_sparse(1)
        for optimiser in self._rates:
            self._scaler.unscale_(optimiser)
        if self._schedule.max_gradient_norm:
            self._clip()
        for optimiser, peak in self._rates.items():
            optimiser.param_groups[0]["lr"] = peak * rate
            self._scaler.step(optimiser)
            optimiser.zero_grad()
        self._scaler.update()

    def state(self) -> list[dict[str, Any]]:
        return [optimiser.state_dict() for optimiser in self._rates]

    def load(self, states: list[dict[str, Any]]) -> None:
        for optimiser, state in zip(self._rates, states, strict=True):
            optimiser.load_state_dict(state)

    def _clip(self) -> None:
        gradients = [weight.grad for weight in self._parameters if weight.grad is not None]
        values = [gradient._values() if gradient.is_sparse else gradient for gradient in gradients]
        factor = (self._schedule.max_gradient_norm / (nn.utils.get_total_norm(values) + 1e-6)).clamp(max=1)
        for value in values:
            value.mul_(factor)
