"""Dropout for CPUs, where `nn.Dropout` spends a tenth of a training step on drawing random numbers."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Each 64-bit draw decides four values."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.p:
            return values
        draws = torch.empty(-(-values.numel() // 4), dtype=torch.long, device=values.device)
        shorts = draws.random_(-(2**63), None).view(torch.int16)[: values.numel()].view_as(values)
        return values * (shorts >= int(self.p * 2**16) - 2**15).to(values.dtype).div_(1 - self.p)
