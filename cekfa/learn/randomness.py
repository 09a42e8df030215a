"""Random numbers for training. Each thread has its own, so models that train side by side stay repeatable."""

import threading

import torch
from torch import Tensor, nn

_own = threading.local()


def seed_thread(seed: int) -> None:
    torch.manual_seed(seed)  # for torch's own layers, and for a GPU
    _own.generator = torch.Generator().manual_seed(seed + 1)


def uniform(count: int, device: torch.device) -> Tensor:
    return torch.rand(count, device=device, generator=_generator(device))


def below(limit: int, count: int, device: torch.device) -> Tensor:
    return torch.randint(limit, (count,), device=device, generator=_generator(device))


class Dropout(nn.Dropout):
    """Each 64-bit draw decides four values. On a CPU, `nn.Dropout`'s draws take a tenth of a step."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.p:
            return values
        draws = torch.empty(-(-values.numel() // 4), dtype=torch.long, device=values.device)
        draws.random_(-(2**63), None, generator=_generator(values.device))
        shorts = draws.view(torch.int16)[: values.numel()].view_as(values)
        return values * (shorts >= int(self.p * 2**16) - 2**15).to(values.dtype).div_(1 - self.p)


def _generator(device: torch.device) -> torch.Generator | None:
    return getattr(_own, "generator", None) if device.type == "cpu" else None
