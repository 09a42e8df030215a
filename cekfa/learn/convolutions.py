"""The two convolutional scorers."""

import math

import torch
from torch import Tensor, nn

from cekfa.core.errors import UsageError
from cekfa.core.settings import EncoderSettings
from cekfa.learn.scorers import Scorer

_FILTERS = 32
_MAP = 5


class Convolution(Scorer):
    loss = "binary"

    def scales(self) -> tuple[float, float]:
        return 2 / math.sqrt(self.dimensions), 2 / math.sqrt(self.dimensions)


class ConvE(Convolution):
    """Eq. 10. Head and relation are folded into two maps (24 x 32 at 768 dimensions) and stacked."""

    has_bias = True

    def __init__(self, dimensions: int, settings: EncoderSettings) -> None:
        super().__init__(dimensions, settings)
        height = max(size for size in range(1, math.isqrt(dimensions) + 1) if dimensions % size == 0)
        if height < 2:
            raise UsageError(f"ConvE cannot fold {dimensions} dimensions into a map. Choose an even number.")
        width = dimensions // height
        self.layers = nn.Sequential(
            nn.Unflatten(1, (1, 2 * height, width)),
            nn.BatchNorm2d(1),
            nn.Dropout(settings.dropout),
            nn.Conv2d(1, _FILTERS, 3),
            nn.BatchNorm2d(_FILTERS),
            nn.ReLU(),
            nn.Dropout2d(settings.dropout),
            nn.Flatten(),
            nn.Linear(_FILTERS * (2 * height - 2) * (width - 2), dimensions),
            nn.Dropout(settings.dropout),
            nn.BatchNorm1d(dimensions),
            nn.ReLU(),
        )

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        return self.layers(torch.cat([heads, relations], dim=1))


class ResNet(Convolution):
    """Lovelace et al. (2021): each dimension of head and relation becomes one 5 x 5 channel."""

    def __init__(self, dimensions: int, settings: EncoderSettings) -> None:
        super().__init__(dimensions, settings)
        narrow, wide, dropout = dimensions, 2 * dimensions, settings.dropout
        self.spread = nn.Sequential(nn.BatchNorm1d(2), nn.Dropout(dropout), nn.Conv1d(2, _MAP * _MAP, 1))
        self.layers = nn.Sequential(
            *[_Bottleneck(narrow, narrow, dropout) for _ in range(3)],
            _Bottleneck(narrow, wide, dropout),
            _Bottleneck(wide, wide, dropout),
            nn.BatchNorm2d(wide),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Dropout(min(1.5 * dropout, 0.9)),
            nn.Linear(wide, dimensions),
            nn.PReLU(),
            nn.Dropout(min(1.5 * dropout, 0.9)),
        )

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        maps = self.spread(torch.stack([heads, relations], dim=1))
        return self.layers(maps.transpose(1, 2).unflatten(2, (_MAP, _MAP)))


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__()
        inner = outputs // 4
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1, bias=False)
        self.layers = nn.Sequential(
            nn.BatchNorm2d(inputs),
            nn.ReLU(),
            nn.Conv2d(inputs, inner, 1, bias=False),
            nn.BatchNorm2d(inner),
            nn.ReLU(),
            nn.Conv2d(inner, inner, 3, padding=1, padding_mode="circular", bias=False),
            nn.BatchNorm2d(inner),
            nn.ReLU(),
            nn.Dropout2d(dropout),
            nn.Conv2d(inner, outputs, 1, bias=False),
        )

    def forward(self, maps: Tensor) -> Tensor:
        return self.shortcut(maps) + self.layers(maps)
