"""The evidence re-ranker: a small network that corrects the first stage from the known facts."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cekfa.core.settings import EvidenceSettings
from cekfa.learn.features import FEATURES
from cekfa.learn.fitting import Fitting, Run, fit

FEWEST_QUERIES = 100


class EvidenceNetwork(nn.Module):
    """It starts by leaving the shortlist's order as it is, so a few facts can do little harm."""

    mean: Tensor
    spread: Tensor

    def __init__(self, settings: EvidenceSettings) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.register_buffer("spread", torch.ones(FEATURES))
        self.hidden = nn.Sequential(
            nn.Linear(FEATURES, settings.hidden),
            nn.SiLU(),
            nn.Linear(settings.hidden, settings.hidden // 2),
            nn.SiLU(),
        )
        self.correction = nn.Linear(settings.hidden // 2, 1)
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)

    def forward(self, prior: Tensor, features: Tensor) -> Tensor:
        """[b, c] and [b, c, features] to log-probabilities [b, c + 1]. The last is for no candidate."""
        correction = self.correction(self.hidden((features - self.mean) / self.spread))
        return functional.pad(prior + correction[:, :, 0], (0, 1)).log_softmax(dim=1)


class Lesson(NamedTuple):
    """Shortlists for held-out facts."""

    prior: Tensor
    features: Tensor  # float16, since all are held at once
    is_answer: Tensor


def train_evidence(lessons: Sequence[Lesson], settings: EvidenceSettings, run: Run) -> EvidenceNetwork:
    lesson = Lesson(*(torch.cat(parts) for parts in zip(*lessons, strict=True)))
    torch.manual_seed(run.seed_for("re-ranker"))
    network = EvidenceNetwork(settings).to(run.device)
    spread, mean = torch.std_mean(lesson.features.flatten(0, 1), dim=0)
    network.mean.copy_(mean)
    network.spread.copy_(spread.clamp(min=0.05))
    fitting = Fitting(
        _Objective(network, lesson), len(lesson.prior), settings.schedule, run, stage="re-ranker"
    )
    fit([fitting], run.progress, "Training the re-ranker")
    return network


class _Objective(nn.Module):
    """A softmax over each shortlist."""

    def __init__(self, network: EvidenceNetwork, lesson: Lesson) -> None:
        super().__init__()
        self.network = network
        self._lesson = lesson

    def forward(self, queries: Tensor) -> Tensor:
        prior, features, is_answer = (part[queries] for part in self._lesson)
        is_right = torch.cat([is_answer, ~is_answer.any(dim=1, keepdim=True)], dim=1)
        return -self.network(prior, features).masked_fill(~is_right, -torch.inf).logsumexp(dim=1).mean()
