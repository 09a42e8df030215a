"""The evidence re-ranker: a small network that corrects the first stage from the known facts."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from cekfa.core.settings import EvidenceSettings
from cekfa.learn.features import CANDIDATE_FEATURES, LINK_FEATURES, Features
from cekfa.learn.fitting import Run, fit
from cekfa.learn.groups import Groups, max_by, sum_by

FEWEST_QUERIES = 100

_LINK_WIDTH = 16


class EvidenceNetwork(nn.Module):
    """Untrained, it leaves the shortlist's order as it is."""

    def __init__(self, settings: EvidenceSettings) -> None:
        super().__init__()
        self.scale_links = _Scale(LINK_FEATURES)
        self.scale_candidates = _Scale(CANDIDATE_FEATURES)
        self.read_link = nn.Sequential(
            nn.Linear(LINK_FEATURES, 3 * _LINK_WIDTH),
            nn.SiLU(),
            nn.Linear(3 * _LINK_WIDTH, _LINK_WIDTH),
            nn.Softplus(),
        )
        self.read_candidate = nn.Sequential(
            nn.Linear(CANDIDATE_FEATURES + 2 * _LINK_WIDTH, settings.hidden),
            nn.SiLU(),
            nn.Linear(settings.hidden, settings.hidden // 2),
            nn.SiLU(),
        )
        self.correction = nn.Linear(settings.hidden // 2, 1)
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)

    def forward(self, features: Features) -> Tensor:
        """Log-probabilities [b, c + 1]. The last is that the answer is no candidate."""
        count = features.prior.numel()
        links = self.read_link(self.scale_links(features.links)).float()
        pooled = [
            torch.log1p(sum_by(features.link_slots, links, count)),
            max_by(features.link_slots, links, count),
        ]
        hidden = self.read_candidate(
            torch.cat([self.scale_candidates(features.candidates).flatten(0, 1), *pooled], dim=1)
        )
        logits = features.prior + self.correction(hidden).view_as(features.prior)
        return functional.pad(logits, (0, 1)).log_softmax(dim=1)


@dataclass(frozen=True)
class Lesson:
    """Shortlists for held-out facts, and which candidates are right: [b, c]."""

    features: Features
    is_answer: Tensor


def train_evidence(lessons: Sequence[Lesson], settings: EvidenceSettings, run: Run) -> EvidenceNetwork:
    torch.manual_seed(run.seed_for("re-ranker"))
    network = EvidenceNetwork(settings).to(run.device)
    objective = _Objective(network, lessons)
    network.scale_links.fit(objective.features.links)
    network.scale_candidates.fit(objective.features.candidates.flatten(0, 1))
    fit(objective, len(objective.is_answer), settings.schedule, run, stage="re-ranker")
    return network


class _Objective(nn.Module):
    """A softmax over each shortlist."""

    def __init__(self, network: EvidenceNetwork, lessons: Sequence[Lesson]) -> None:
        super().__init__()
        self.network = network
        parts = [lesson.features for lesson in lessons]
        starts = torch.tensor([0, *(part.prior.numel() for part in parts)]).cumsum(0).tolist()
        self.features = Features(
            torch.cat([part.prior for part in parts]),
            torch.cat([part.candidates for part in parts]),
            torch.cat([part.links for part in parts]),
            torch.cat([part.link_slots + start for part, start in zip(parts, starts, strict=False)]),
        )
        is_answer = torch.cat([lesson.is_answer for lesson in lessons])
        self.is_answer = torch.cat([is_answer, ~is_answer.any(dim=1, keepdim=True)], dim=1)
        self._width = is_answer.shape[1]
        self._links = Groups(self.features.link_slots // self._width, len(is_answer))

    def forward(self, queries: Tensor) -> Tensor:
        whole = self.features
        owners, links = self._links.members(queries)
        slots = owners * self._width + whole.link_slots[links] % self._width
        scores = self.network(
            Features(whole.prior[queries], whole.candidates[queries], whole.links[links], slots)
        )
        return -scores.masked_fill(~self.is_answer[queries], -torch.inf).logsumexp(dim=1).mean()


class _Scale(nn.Module):
    """Gives each feature zero mean and unit variance."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def fit(self, values: Tensor) -> None:
        if len(values) > 1:
            self.mean.copy_(values.mean(0))
            self.spread.copy_(values.std(0).clamp(min=0.05))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread
